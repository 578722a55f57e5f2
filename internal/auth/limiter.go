package auth

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 2
	tidyEvery    = time.Minute
)

// Limiter keeps a token bucket for each caller that this process has seen lately. The zero value is ready to use.
type Limiter[Caller comparable] struct {
	mu      sync.Mutex
	buckets map[Caller]*rate.Limiter
	tidied  time.Time
}

// Allow counts a request, or refuses it and says when to try again.
func (l *Limiter[Caller]) Allow(caller Caller, perSecond int) error {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buckets == nil {
		l.buckets = map[Caller]*rate.Limiter{}
	}
	if now.Sub(l.tidied) > tidyEvery {
		l.tidied = now
		maps.DeleteFunc(l.buckets, func(_ Caller, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(bucket.Burst()) })
	}
	bucket := l.buckets[caller]
	if bucket == nil || bucket.Limit() != rate.Limit(perSecond) {
		bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond*burstSeconds)
		l.buckets[caller] = bucket
	}
	if bucket.AllowN(now, 1) {
		return nil
	}
	return refusal.TooSoon(time.Second, "too many requests")
}
