package worker

import (
	"strconv"
	"testing"
	"time"

	"github.com/tallyline/tallyline/test/check"
)

func TestTheRoomGoesToTheOldestRowsThatNeedIt(t *testing.T) {
	later := time.Now().Add(time.Hour)
	states := map[rune]waking{
		'n': {},                                 // It was never woken.
		'u': {startedAt: later, againAt: later}, // It is under way.
		'-': {againAt: later},                   // It was woken, and has had its time.
	}
	for _, c := range []struct {
		page             string
		room             int
		settled, waiting int
		busy             string
	}{
		{page: "", room: 2},
		{page: "---", room: 2, settled: 3},
		{page: "nn", room: 2, busy: "01"},
		{page: "nnn", room: 2, busy: "01", waiting: 1},
		{page: "uun", room: 2, busy: "01", waiting: 1},
		{page: "--u-n-n", room: 2, settled: 2, busy: "24", waiting: 2},
		{page: "-n--", room: 2, settled: 1, busy: "1"},
	} {
		var page []*waking
		for i, letter := range c.page {
			row := states[letter]
			row.ID = strconv.Itoa(i)
			page = append(page, &row)
		}
		settled, busy, waiting := fill(page, c.room)
		places := ""
		for _, row := range busy {
			places += row.ID
		}
		check.Equal(t, c.page+": busy", places, c.busy)
		check.Equal(t, c.page+": settled", settled, c.settled)
		check.Equal(t, c.page+": waiting", waiting, c.waiting)
	}
}
