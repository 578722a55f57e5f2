package statement

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/tallyline/tallyline/internal/calendar"
)

const maxDateBytes = 64

// dateOrders fixes the index of each order in readings, and its bit in an orderSet.
var dateOrders = [...]DateOrder{DayFirst, MonthFirst, YearFirst}

type orderSet uint8

const anyOrder orderSet = 1<<len(dateOrders) - 1

// set is empty for an unknown order.
func (o DateOrder) set() orderSet {
	for i, order := range dateOrders {
		if o == order {
			return 1 << i
		}
	}
	if o == "" {
		return anyOrder
	}
	return 0
}

// readings are the days that a text means under each order, or "".
type readings [len(dateOrders)]calendar.Day

func certain(day calendar.Day) readings {
	return readings{day, day, day}
}

func (r readings) orders() (valid orderSet) {
	for i, day := range r {
		if day != "" {
			valid |= 1 << i
		}
	}
	return valid
}

// under returns one of the days that the possible orders give, and another if they disagree.
func (r readings) under(possible orderSet) (day, other calendar.Day) {
	for i, reading := range r {
		switch {
		case reading == "" || possible&(1<<i) == 0 || reading == day:
		case day == "":
			day = reading
		default:
			other = reading
		}
	}
	return day, other
}

// withoutTime cuts a time of day off. The date stays the one that is written, whatever the zone.
func withoutTime(text string) string {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return text
	}
	hour := colon
	for hour > 0 && colon-hour < 2 && isDigit(text[hour-1]) {
		hour--
	}
	return text[:hour]
}

var (
	dateParts   = regexp.MustCompile(`[0-9]+|\pL+`)
	compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[T ]?\d{4}(?:\d\d)?Z?|[T ]*)$`)
	serialDate  = regexp.MustCompile(`^[3-6]\d{4}(?:[.,]\d+)?$`)
	yearFirst   = regexp.MustCompile(`[년年]`)
	dateFiller  = regexp.MustCompile(`^(?:t|z|st|nd|rd|th|of|at|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|[년年月日]|[월화수목금토일](?:요일)?|오전|오후)$`)
)

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(month.String()), word) {
			return int(month)
		}
	}
	return 0
}

// readDate is slow: callers remember its answers.
func readDate(text string) readings {
	text = strings.TrimPrefix(norm.NFKC.String(text), "'")
	if parts := compactDate.FindStringSubmatch(text); parts != nil {
		return certain(dayOf(parts[1], parts[2], parts[3]))
	}
	if serialDate.MatchString(text) {
		return certain(serialDay(text[:5], false))
	}
	var parts []string
	namedMonth := -1
	for _, part := range dateParts.FindAllString(strings.ToLower(text), -1) {
		switch month := monthNamed(part); {
		case isDigit(part[0]):
			parts = append(parts, part)
		case month != 0 && namedMonth < 0:
			namedMonth, parts = len(parts), append(parts, strconv.Itoa(month))
		case !dateFiller.MatchString(part):
			return readings{}
		}
	}
	if len(parts) != 3 {
		return readings{}
	}
	dmy, mdy, ymd := dayOf(parts[2], parts[1], parts[0]), dayOf(parts[2], parts[0], parts[1]), dayOf(parts[0], parts[1], parts[2])
	switch {
	case namedMonth == 2:
		return readings{}
	case namedMonth == 0:
		return certain(mdy)
	case len(parts[0]) == 4 || yearFirst.MatchString(text):
		return certain(ymd)
	case namedMonth == 1:
		return certain(dmy)
	}
	return readings{dmy, mdy, ymd}
}

// dayOf returns "" for a date that does not exist. A year has two digits or four.
func dayOf(year, month, day string) calendar.Day {
	if len(year) == 2 {
		year = "20" + year
	}
	if date := calendar.Day(fmt.Sprintf("%s-%02s-%02s", year, month, day)); date.Valid() {
		return date
	}
	return ""
}

// serialDay reads a spreadsheet's count of days.
func serialDay(days string, from1904 bool) calendar.Day {
	count, err := strconv.Atoi(days)
	epoch := calendar.Day("1899-12-30")
	if from1904 {
		epoch = "1904-01-01"
	}
	if day := epoch.Add(count); err == nil && day.Valid() {
		return day
	}
	return ""
}
