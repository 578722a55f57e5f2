package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/tallyline/tallyline/sandbox/process"
)

// banksSecretFile is the source of the banks' credentials when they run alone.
const banksSecretFile = "banks.secret"

// BanksOptions are the flags of the command that runs the simulated banks alone.
type BanksOptions struct {
	PublicURL string `required:"" env:"TALLYLINE_PUBLIC_URL" placeholder:"URL" help:"Tallyline's public URL, which must be on a loopback address."`
	Data      string `default:".banks" type:"path" placeholder:"DIR" help:"Where the banks keep their books: ${default} by default."`
	Port      int    `default:"8400" help:"The banks take the ports that they have in a sandbox on this one: 2, and 10 to 13, above it."`
	Host      string `default:"127.0.0.1" help:"The address to listen on. Change it only in a container: the control routes have no login."`
	Tallyline string `type:"path" placeholder:"FILE" help:"The tallyline program. By default, the one beside this one."`
}

// Run serves the banks until ctx ends. It registers them in the database that its own environment names.
func (o BanksOptions) Run(ctx context.Context) error {
	// Registering would replace a real KFTC contract, and offer real payers money that does not exist.
	if !onLoopback(o.PublicURL) {
		return errors.New("simulated banks join only a Tallyline whose public URL is on a loopback address, such as http://127.0.0.1:8400")
	}
	s := &sandbox{Data: o.Data, Port: o.Port, Tallyline: o.Tallyline, banksHost: o.Host}
	s.manifest.APIURL = strings.TrimSuffix(o.PublicURL, "/")
	defer s.cleanUp()
	err := runSteps(ctx, []step{
		{"Opening " + o.Data, s.prepareBanks},
		{"Starting the simulated banks", s.startBanks},
		{"Registering them", func(context.Context) error { return s.registerBanks() }},
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	for _, b := range s.banks {
		fmt.Printf("  %-18s %s\n", b.ID, b.URL())
		if layout := b.StatementLayout; layout != "" && layout != "{}" {
			fmt.Printf("    To read its statements, an admin posts this to /v1/institutions/%s/reconciliation: {\"layout\":%s}\n", b.ID, layout)
		}
	}
	fmt.Printf("The banks are ready, with their control routes at %s. Ctrl-C stops them.\n", s.url(controlPort))
	<-ctx.Done()
	return nil
}

func onLoopback(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	return err == nil && address.IsLoopback()
}

func (s *sandbox) banksAddress(offset int) string {
	return net.JoinHostPort(cmp.Or(s.banksHost, "127.0.0.1"), strconv.Itoa(s.Port+offset))
}

func (s *sandbox) prepareBanks(context.Context) error {
	if _, err := os.Stat(s.path(stateFile)); err == nil {
		return fmt.Errorf("%s belongs to a whole sandbox; choose another folder with --data", s.Data)
	}
	if err := errors.Join(s.findPrograms(), s.lockData()); err != nil {
		return err
	}
	stored, err := os.ReadFile(s.path(banksSecretFile))
	if errors.Is(err, fs.ErrNotExist) {
		stored = []byte(rand.Text())
		err = process.WriteFile(s.path(banksSecretFile), stored)
	}
	s.state.Secret = string(stored)
	return err
}
