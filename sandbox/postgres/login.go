package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Login reaches a server on loopback. Among several, it reaches the one that takes writes.
type Login struct {
	User, Password string
	Ports          []int
}

// Hosts lists the servers as a URL does.
func (l Login) Hosts() string {
	var hosts []string
	for _, port := range l.Ports {
		hosts = append(hosts, "127.0.0.1:"+strconv.Itoa(port))
	}
	return strings.Join(hosts, ",")
}

// URL returns the connection URL of a database.
func (l Login) URL(database string) string {
	url := fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", l.User, l.Password, l.Hosts(), database)
	if len(l.Ports) > 1 {
		url += "&target_session_attrs=read-write&connect_timeout=2"
	}
	return url
}

// Exec runs statements in a database.
func (l Login) Exec(ctx context.Context, database, sql string) error {
	conn, err := pgx.Connect(ctx, l.URL(database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// EnsureDatabase creates a database unless it exists.
func (l Login) EnsureDatabase(ctx context.Context, name string) error {
	if l.Exec(ctx, name, "SELECT") == nil {
		return nil
	}
	return l.Exec(ctx, "postgres", "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
}
