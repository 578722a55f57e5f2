package bank

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Config connects a bank to the product.
type Config struct {
	Profile
	// Address is where the product and payers reach the bank. It listens there, unless Listen says otherwise.
	Address, Listen string
	ClientSecret    string
	CallbackURL     string
	WebhookURL      string
	WebhookSecret   string
	// Today is the clock by which KFTC dates a transfer.
	Today func() time.Time
	// Zone is where the days of its statements begin and end. Nil is UTC.
	Zone *time.Location
}

// Bank is one running simulated bank.
type Bank struct {
	Config
	books  *books
	grants *grants
	faults atomic.Pointer[Faults]
	// dropped has the references whose first request was lost on purpose.
	dropped sync.Map
	codes   sync.Map
	// calls counts the API calls by route.
	calls counters
	// fired counts the faults that have struck.
	fired   counters
	planted plantedFaults

	background context.Context
	stop       context.CancelFunc

	mu     sync.Mutex
	server *http.Server
}

// Open loads the bank's books from dir, and starts to serve.
func Open(dir string, config Config) (*Bank, error) {
	books, err := openBooks(filepath.Join(dir, config.ID+".jsonl"))
	if err != nil {
		return nil, err
	}
	grants, err := openGrants(filepath.Join(dir, config.ID+"-consents.jsonl"))
	if err != nil {
		return nil, errors.Join(err, books.journal.file.Close())
	}
	b := &Bank{Config: config, books: books, grants: grants}
	b.background, b.stop = context.WithCancel(context.Background())
	var unfinished []string
	for _, r := range books.requests {
		if r.Status == processing {
			unfinished = append(unfinished, r.Reference)
		}
	}
	for _, reference := range unfinished {
		go b.finishLater(reference)
	}
	if err := b.SetFaults(Faults{}); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// URL is the base of the bank's API.
func (b *Bank) URL() string {
	return "http://" + b.Address
}

// Close stops the bank.
func (b *Bank) Close() error {
	b.stop()
	return errors.Join(b.SetFaults(Faults{Down: true}), b.books.journal.file.Close(), b.grants.journal.file.Close())
}

// SetFaults replaces the bank's faults.
func (b *Bank) SetFaults(faults Faults) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults.Store(&faults)
	switch running := b.server; {
	case faults.Down && running != nil:
		b.server = nil
		return running.Close()
	case !faults.Down && running == nil:
		listener, err := new(net.ListenConfig).Listen(b.background, "tcp", cmp.Or(b.Listen, b.Address))
		if err != nil {
			return err
		}
		b.server = &http.Server{Handler: b.routes(), ReadHeaderTimeout: 5 * time.Second}
		go b.server.Serve(listener) //nolint:errcheck // It ends only by Close.
	}
	return nil
}

func (b *Bank) routes() http.Handler {
	mux := http.NewServeMux()
	if b.KFTC {
		b.kftcRoutes(mux)
		return mux
	}
	for path, op := range map[string]operation{"debits": debit, "authorizations": authorize, "captures": capture, "voids": void, "credits": credit} {
		mux.Handle("POST /v1/"+path, b.api(b.asClient(b.instruct(op))))
	}
	mux.Handle("POST /v1/payee-checks", b.api(b.asClient(b.checkPayee)))
	mux.Handle("GET /v1/requests/{reference}", b.api(b.asClient(b.query)))
	mux.Handle("GET /v1/statements/{date}", b.api(b.asClient(b.serveStatement)))
	mux.Handle("GET /v1/consent", b.api(b.consent))
	mux.Handle("GET /v1/accounts/{account}/balance", b.api(b.balance))
	mux.Handle("GET /v1/accounts/{account}/transactions", b.api(b.transactions))
	mux.Handle("POST /oauth/token", b.api(b.asOAuthClient(b.token)))
	mux.Handle("POST /oauth/revoke", b.api(b.asOAuthClient(b.revoke)))
	mux.HandleFunc("/oauth/authorize", b.authorize)
	mux.HandleFunc("GET /confirm/{reference}", b.showConfirmation)
	mux.HandleFunc("POST /confirm/{reference}", b.confirm)
	return mux
}

// statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string { return http.StatusText(int(e)) }

// hangUp drops the connection without a reply.
func hangUp() {
	panic(http.ErrAbortHandler)
}

// apiHandler answers with a value to send as JSON, or with an http.Handler that sends a file.
type apiHandler func(*http.Request) (any, error)

func (b *Bank) asClient(handle apiHandler) apiHandler {
	return func(r *http.Request) (any, error) {
		if bearer(r) != b.ClientSecret {
			return nil, statusError(http.StatusUnauthorized)
		}
		return handle(r)
	}
}

// api wraps a call from the product in the bank's faults.
func (b *Bank) api(handle apiHandler) http.Handler {
	return jsonHandler(func(r *http.Request) (any, error) {
		b.calls.add(strings.Replace(r.Pattern, "{account}", r.PathValue("account"), 1))
		faults := b.faults.Load()
		// Like a real bank, it goes on with a request whose sender has given up.
		time.Sleep(time.Duration(faults.LatencyMS) * time.Millisecond)
		if b.strikes("delay", faults.DelayRate) {
			time.Sleep(time.Duration(rand.IntN(faults.DelayMS+1)) * time.Millisecond)
		}
		if b.strikes("error", faults.ErrorRate) {
			return nil, statusError(http.StatusServiceUnavailable)
		}
		if b.strikes("drop_request", faults.DropRequestRate) {
			hangUp()
		}
		answer, err := handle(r)
		if b.strikes("drop_reply", faults.DropReplyRate) {
			hangUp()
		}
		return answer, err
	})
}

func jsonHandler(handle apiHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		answer, err := handle(r)
		if file, ok := answer.(http.Handler); ok && err == nil {
			file.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			code, ok := errors.AsType[statusError](err)
			if !ok {
				code = http.StatusInternalServerError
			}
			w.WriteHeader(int(code))
			answer = map[string]string{"error": err.Error()}
		}
		_ = json.NewEncoder(w).Encode(answer) // A caller that has gone needs no answer.
	})
}

func decode[Body any](r *http.Request) (Body, error) {
	var body Body
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, errors.Join(statusError(http.StatusBadRequest), err)
	}
	return body, nil
}
