package ledger

// wanted collects the keys that a batch of commands asks for, so that each is loaded once.
// The zero value is ready to use.
type wanted[K comparable] struct {
	asked   map[K]struct{}
	pending []K
}

// add asks for key.
func (w *wanted[K]) add(key K) {
	if w.has(key) {
		return
	}
	if w.asked == nil {
		w.asked = map[K]struct{}{}
	}
	w.asked[key] = struct{}{}
	w.pending = append(w.pending, key)
}

// has reports whether key was ever asked for.
func (w *wanted[K]) has(key K) bool {
	_, ok := w.asked[key]
	return ok
}

// take returns the keys asked for since the last call.
func (w *wanted[K]) take() []K {
	keys := w.pending
	w.pending = nil
	return keys
}
