package e2e

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

// installation is a second Tallyline, as an operator would set one up. It borrows the sandbox's
// PostgreSQL and Temporal, where it has an empty database and no namespace yet.
type installation struct {
	// name is that of its database and of its namespace.
	name string
	// port is the first of its 14, which it uses as a sandbox would.
	port int
	env  map[string]string
}

// portOffsets lie between the sandbox's own 24 ports and those of extra serve processes, from the 100th on.
var portOffsets = func() chan int {
	free := make(chan int, 5)
	for slot := range cap(free) {
		free <- 30 + 14*slot
	}
	return free
}()

func newInstallation(t *testing.T) installation {
	t.Helper()
	offset := <-portOffsets
	t.Cleanup(func() { portOffsets <- offset })
	i := installation{name: "own_" + strings.ToLower(rand.Text()[:8]), port: box.Port + offset}
	_, err := db.Exec(t.Context(), "CREATE DATABASE "+i.name)
	check.NoError(t, err)
	i.env = map[string]string{
		"TALLYLINE_DATABASE_URL":       strings.Replace(box.DatabaseURL, "/tallyline?", "/"+i.name+"?", 1),
		"TALLYLINE_ENCRYPTION_KEYS":    base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32])),
		"TALLYLINE_LISTEN":             i.address(0),
		"TALLYLINE_PUBLIC_URL":         i.url(0),
		"TALLYLINE_LINK_REDIRECT_URIS": client.AppRedirect,
		"TALLYLINE_TEMPORAL_ADDRESS":   box.TemporalAddress,
		"TALLYLINE_TEMPORAL_NAMESPACE": i.name,
	}
	remember(i.env["TALLYLINE_ENCRYPTION_KEYS"])
	return i
}

func (i installation) address(offset int) string {
	return "127.0.0.1:" + strconv.Itoa(i.port+offset)
}

func (i installation) url(offset int) string {
	return "http://" + i.address(offset)
}

// command sees no variable but the installation's.
func (i installation) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, harness.Program(program), args...)
	for name, value := range i.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func (i installation) try(t *testing.T, args ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	printed, err := i.command(ctx, "tallyline", args...).CombinedOutput()
	return string(printed), err
}

// succeeds runs a command that must exit 0, and returns what it printed.
func (i installation) succeeds(t *testing.T, args ...string) string {
	t.Helper()
	output, err := i.try(t, args...)
	check.Equal(t, fmt.Sprint(args, " printed ", output), err, nil)
	return output
}

// fails runs a command that must exit 1, and returns what it printed.
func (i installation) fails(t *testing.T, args ...string) string {
	t.Helper()
	output, err := i.try(t, args...)
	check.Equal(t, fmt.Sprint(args, " printed ", output), fmt.Sprint(err), "exit status 1")
	return output
}

// start runs a program until the test ends or calls stop. It returns once the program has printed readyText.
func (i installation) start(t *testing.T, readyText, program string, args ...string) (stop func()) {
	t.Helper()
	log, err := os.Create(i.logFile(args[0]))
	check.NoError(t, err)
	command := i.command(context.WithoutCancel(t.Context()), program, args...)
	command.Stdout, command.Stderr = log, log
	check.NoError(t, command.Start())
	stop = sync.OnceFunc(func() {
		check.NoError(t, errors.Join(command.Process.Signal(syscall.SIGTERM), command.Wait(), log.Close()))
	})
	t.Cleanup(stop)
	i.awaitLog(t, args[0], readyText)
	return stop
}

func (i installation) logFile(command string) string {
	return filepath.Join(box.Dir, i.name+"-"+command+".log")
}

func (i installation) awaitLog(t *testing.T, command, text string) {
	t.Helper()
	check.Eventually(t, patience, text+" in "+i.logFile(command), func() bool {
		log, _ := os.ReadFile(i.logFile(command))
		return strings.Contains(string(log), text)
	})
}

const (
	serveStarted = `"message":"started"`
	banksStarted = "The banks are ready"
)

// expectAPayment makes a merchant and a payer, links an account at the installation's banks, and has it debited.
func (i installation) expectAPayment(t *testing.T) (amountMinor int64) {
	t.Helper()
	var merchant manifest.Key
	var payer manifest.Login
	check.NoError(t, json.Unmarshal([]byte(i.succeeds(t, "admin", "create", "merchant", "Own Shop")), &merchant))
	check.NoError(t, json.Unmarshal([]byte(i.succeeds(t, "admin", "create", "payer", "Own Payer")), &payer))
	awaitReady(t, i.url(0), true)
	token, err := client.Client{BaseURL: i.url(0)}.Login(t.Context(), payer.Username, payer.Password)
	check.NoError(t, err)
	asPayer, asMerchant := client.Client{BaseURL: i.url(0), Token: token}, client.Client{BaseURL: i.url(0), Token: merchant.APIKey}

	order := newOrder("ok")
	order.MerchantID = merchant.ID
	order.AccountLinkID, err = asPayer.Link(t.Context(), "aspen", "ok")
	check.NoError(t, err)
	check.NoError(t, asPayer.Call(t.Context(), client.Request{Method: http.MethodPost, Path: "/v1/mandates", Body: map[string]any{
		"account_link_id": order.AccountLinkID, "merchant_id": merchant.ID, "max_amount_minor": order.AmountMinor,
	}}, nil))
	await(t, asMerchant, call[client.Movement](t, asMerchant, order.Create(order.OrderRef)).ID, "SUCCEEDED")
	i.expectDebit(t, order.AmountMinor)
	expectText(t, i.succeeds(t, "verify"), "1 movements")
	return order.AmountMinor
}

func (i installation) expectDebit(t *testing.T, amountMinor int64) {
	t.Helper()
	check.Equal(t, "debits in the bank's books", bookingsAt(t, client.Client{BaseURL: i.url(2)}, "ok")[-amountMinor], 1)
}
