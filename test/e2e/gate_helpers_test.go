package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// gate stands between the product and a bank, in both directions. It can hold one movement's calls, so that
// a test knows where its workflow is, without a guess at timing.
type gate struct {
	*httptest.Server
	bank, product http.Handler

	// scripts are found by amount, and once they have sent something also by reference.
	scripts sync.Map
}

// statements is the key of the script that the downloads of statements follow.
const statements = "statements"

var (
	amountInCall    = regexp.MustCompile(`"(?:amount_minor|tran_amt)":"?(\d+)`)
	referenceInCall = regexp.MustCompile(`"(?:reference|bank_tran_id|org_bank_tran_id)":"([^"]+)"`)
)

func newGate(bankURL string) *gate {
	to := func(address string) http.Handler {
		target, _ := url.Parse(address) // It is our own.
		proxy := httputil.NewSingleHostReverseProxy(target)
		// A connection that is never reused is never retried on, which would be a double send of our own.
		proxy.Transport = &http.Transport{DisableKeepAlives: true}
		proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
		return proxy
	}
	g := &gate{bank: to(bankURL), product: to(box.APIURL)}
	g.Server = httptest.NewServer(g)
	return g
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // What is cut short, the receiver refuses.
	// Like a network, it delivers a request whose sender has given up.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	route, onward := r.URL.Path, g.bank
	if strings.HasPrefix(route, "/v1/bank-webhooks/") {
		onward = g.product
	}
	reference := path.Base(route)
	if found := referenceInCall.FindSubmatch(body); found != nil {
		reference = string(found[1])
	}
	key, stage := reference, news
	if amount := amountInCall.FindSubmatch(body); amount != nil && onward == g.bank && !strings.Contains(route, "/inquiry/") {
		key, stage = string(amount[1]), route
	} else if strings.HasPrefix(route, "/v1/statements/") {
		key, stage = statements, route
	}
	if s, ok := g.scripts.Load(key); ok && !strings.HasPrefix(route, "/confirm/") {
		g.scripts.Store(reference, s)
		defer s.(*script).pass(stage, reference)()
	}
	onward.ServeHTTP(w, r)
}

// follow notes the calls about an amount, and holds all of them from its n-th stage on. With 0 it holds none.
func (g *gate) follow(amount int64, holdFrom int) *script {
	return g.followKey(strconv.FormatInt(amount, 10), holdFrom)
}

func (g *gate) followKey(key string, holdFrom int) *script {
	s := &script{holdFrom: holdFrom}
	g.scripts.Store(key, s)
	return s
}

// news is the stage of a send's queries and webhooks, however many there are.
const news = "news"

// script is one movement's stages: each send, the news of it, and each wait for the merchant.
type script struct {
	mu       sync.Mutex
	stages   []string
	awaited  string
	holdFrom int
	// held has a channel for each call that is held. It takes one value to let the call go, and another when that is over.
	held []chan struct{}
}

// reach notes a stage, and reports whether the movement is to stop there.
func (s *script) reach(stage, reference string) bool {
	switch {
	case stage != news:
		s.stages, s.awaited = append(s.stages, stage), reference
	case reference == s.awaited:
		s.stages, s.awaited = append(s.stages, stage), ""
	}
	return s.holdFrom > 0 && len(s.stages) >= s.holdFrom
}

func (s *script) pass(stage, reference string) (done func()) {
	s.mu.Lock()
	if !s.reach(stage, reference) {
		s.mu.Unlock()
		return func() {}
	}
	turn := make(chan struct{})
	s.held = append(s.held, turn)
	s.mu.Unlock()
	<-turn
	return func() { <-turn }
}

// waitsForMerchant is the stage in which no call is in flight. It reports whether the merchant may go on.
func (s *script) waitsForMerchant() bool {
	const stage = "merchant"
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.stages, stage) {
		s.reach(stage, "")
	}
	return s.holdFrom == 0 || len(s.stages) < s.holdFrom
}

func (s *script) soFar() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.stages)
}

// release lets the newest call go first, so that the new runs' queries overtake the old run's request.
func (s *script) release() {
	s.mu.Lock()
	held := s.held
	s.held, s.holdFrom = nil, 0
	s.mu.Unlock()
	for _, turn := range slices.Backward(held) {
		turn <- struct{}{}
		turn <- struct{}{}
	}
}
