package database

import (
	"net"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Copy is one of the servers that a URL lists, be it the writer or a standby.
type Copy struct {
	Address string
	// Config reaches this server and no other.
	Config *pgxpool.Config
}

// Copies returns the servers in the order of the URL.
func Copies(url string) (copies []Copy, err error) {
	all, err := parse(url)
	if err != nil {
		return nil, err
	}
	for _, address := range hosts(all) {
		config := all.Copy()
		ways := slices.DeleteFunc(waysTo(config), func(way *pgconn.FallbackConfig) bool { return addressOf(way) != address })
		c := config.ConnConfig
		c.Host, c.Port, c.TLSConfig, c.Fallbacks, c.ValidateConnect = ways[0].Host, ways[0].Port, ways[0].TLSConfig, ways[1:], nil
		copies = append(copies, Copy{address, config})
	}
	return copies, nil
}

// waysTo lists what pgx tries in turn. A host is there twice if TLS is optional.
func waysTo(config *pgxpool.Config) []*pgconn.FallbackConfig {
	c := config.ConnConfig
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func addressOf(way *pgconn.FallbackConfig) string {
	return net.JoinHostPort(way.Host, strconv.Itoa(int(way.Port)))
}

func hosts(config *pgxpool.Config) (addresses []string) {
	for _, way := range waysTo(config) {
		if address := addressOf(way); !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
