package sequencer

// Rows is a working set's view of one table, by key. The zero value is ready to use.
type Rows[Key comparable, Row any] struct {
	slots   map[Key]slot[Row]
	pending []Key
}

type slot[Row any] struct {
	row     Row
	exists  bool
	pending bool
}

// Get returns the row as earlier commands of the batch have left it. The first call for a key asks
// for it to be loaded.
func (r *Rows[Key, Row]) Get(b *Batch, key Key) (Row, bool) {
	found, asked := r.slots[key]
	if !asked {
		found.pending = true
		r.set(key, found)
		r.pending = append(r.pending, key)
	}
	b.incomplete = b.incomplete || found.pending
	return found.row, found.exists
}

// Peek returns what was last put under key, and asks for nothing.
func (r *Rows[Key, Row]) Peek(key Key) Row {
	return r.slots[key].row
}

// Put stores a row that was loaded or changed.
func (r *Rows[Key, Row]) Put(key Key, row Row) {
	r.set(key, slot[Row]{row: row, exists: true})
}

// Pending returns the keys to load. Those that the caller does not Put count as absent.
func (r *Rows[Key, Row]) Pending() []Key {
	keys := r.pending
	r.pending = nil
	for _, key := range keys {
		r.set(key, slot[Row]{})
	}
	return keys
}

func (r *Rows[Key, Row]) set(key Key, value slot[Row]) {
	if r.slots == nil {
		r.slots = map[Key]slot[Row]{}
	}
	r.slots[key] = value
}
