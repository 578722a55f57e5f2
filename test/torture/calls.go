package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

// clientPatience is far longer than any fault lasts.
const clientPatience = 2 * time.Minute

type object = map[string]any

func posting(path, idempotencyKey string, body any) client.Request {
	return client.Request{Method: http.MethodPost, Path: path, IdempotencyKey: idempotencyKey, Body: body}
}

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func oneOf[Item any](dice *rand.Rand, items ...Item) Item {
	return items[dice.IntN(len(items))]
}

// insist does as the docs say: it repeats a request, at either serve, until the answer is neither a 5xx nor a 429.
// Its error means that the run is over, or that the product has stopped answering.
func (t *torture) insist(ctx context.Context, token string, request func() client.Request) (*client.Response, error) {
	giveUpAt := time.Now().Add(min(t.Settle, clientPatience))
	for try, first := 0, rand.IntN(len(serves)); ; try++ {
		response, err := client.Client{BaseURL: t.urls[serves[(first+try)%len(serves)]], Token: token}.Do(ctx, request())
		if err == nil && response.Status < http.StatusInternalServerError && response.Status != http.StatusTooManyRequests {
			return response, nil
		}
		if time.Now().After(giveUpAt) {
			if err == nil {
				err = response
			}
			t.complain("%s never got an answer: %v", request().Path, err)
			return nil, err
		}
		t.count(clientRetry)
		if !pause(ctx, min(time.Duration(try)*100*time.Millisecond, time.Second)) {
			return nil, ctx.Err()
		}
	}
}

// call insists on a JSON request. It decodes a 2xx into result, and returns the code of any other answer.
func (t *torture) call(ctx context.Context, token string, request client.Request, result any) (refusal string) {
	response, err := t.insist(ctx, token, func() client.Request { return request })
	if err != nil {
		return err.Error()
	}
	var problem struct{ Code string }
	switch {
	case response.Status/100 == 2 && (result == nil || json.Unmarshal(response.Body, result) == nil):
		return ""
	case json.Unmarshal(response.Body, &problem) == nil && problem.Code != "":
		return problem.Code
	}
	return response.Error()
}
