package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tallyline/tallyline/test/harness"
)

const namespace = "tallyline"

// list joins a text about each centre with commas.
func (d *drill) list(text func(*center) string) string {
	var texts []string
	for _, c := range d.centers {
		texts = append(texts, text(c))
	}
	return strings.Join(texts, ",")
}

// startDatabase sets the variables that docs/centers.md has users set.
func (d *drill) startDatabase(c *center) error {
	etcd := c.supervise("etcd", d.user, []string{
		"ETCD_NAME=" + c.name,
		"ETCD_DATA_DIR=" + c.path("etcd"),
		"ETCD_LISTEN_PEER_URLS=" + c.at(etcdPeerPort).BaseURL,
		"ETCD_INITIAL_ADVERTISE_PEER_URLS=" + c.at(etcdPeerPort).BaseURL,
		"ETCD_LISTEN_CLIENT_URLS=" + c.at(etcdPort).BaseURL,
		"ETCD_ADVERTISE_CLIENT_URLS=" + c.at(etcdPort).BaseURL,
		"ETCD_INITIAL_CLUSTER=" + d.list(func(c *center) string { return c.name + "=" + c.at(etcdPeerPort).BaseURL }),
	}, "etcd")
	return errors.Join(etcd, c.supervise("patroni", d.user, []string{
		"PATRONI_NAME=" + c.name,
		"PATRONI_ETCD3_HOSTS=" + d.list(func(c *center) string { return c.address(etcdPort) }),
		"PATRONI_RESTAPI_LISTEN=" + c.address(patroniPort),
		"PATRONI_RESTAPI_CONNECT_ADDRESS=" + c.address(patroniPort),
		"PATRONI_RESTAPI_USERNAME=patroni",
		"PATRONI_RESTAPI_PASSWORD=" + d.password,
		"PATRONI_POSTGRESQL_LISTEN=" + c.address(postgresPort),
		"PATRONI_POSTGRESQL_CONNECT_ADDRESS=" + c.address(postgresPort),
		"PATRONI_POSTGRESQL_DATA_DIR=" + c.path("postgres"),
		"PATRONI_POSTGRESQL_BIN_DIR=" + d.postgresPrograms,
		"PATRONI_SUPERUSER_PASSWORD=" + d.password,
		"PATRONI_REPLICATION_PASSWORD=" + d.password,
	}, "patroni", d.path("patroni.yml")))
}

func (d *drill) startTemporal(c *center) error {
	return c.supervise("temporal", nil, []string{"PGPASSWORD=" + d.password}, harness.Program("tallyline-sandbox"), "temporal",
		"--namespace", namespace, "--frontend-port", strconv.Itoa(c.firstPort+temporalPort), "--ui-port", strconv.Itoa(c.firstPort+temporalUIPort),
		"--database-user", "temporal", "--database-port", d.list(func(c *center) string { return strconv.Itoa(c.firstPort + postgresPort) }))
}

func (d *drill) startServe(c *center) error {
	var env []string
	for name, value := range d.box.ServeEnv {
		env = append(env, name+"="+value)
	}
	defer c.serving.Store(true)
	return c.supervise("serve", nil, env, harness.Program("tallyline"), "serve",
		"--center", c.name, "--listen", c.address(servePort), "--temporal-address", c.address(temporalPort))
}
