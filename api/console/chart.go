package console

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/money"
)

// A chart is drawn in percentages of its box, so that it fits any width and its text keeps its size.
type chart struct {
	Title, Total, Note string
	Bars, Dots         []mark
	Lines              []line
	Levels, Times      []mark
}

type mark struct {
	X, Y, Width, Height string
	Text                string
}

type line struct{ From, To mark }

func share(fraction float64) string {
	return strconv.FormatFloat(100*fraction, 'f', 2, 64) + "%"
}

// plotter lays periods out from left to right.
type plotter struct {
	periods []digest.Period
	zone    *time.Location
	layout  string
}

func (p plotter) x(period float64) string {
	return share(period / float64(len(p.periods)))
}

func (p plotter) label(period digest.Period) string {
	return period.Start.In(p.zone).Format(p.layout + " MST")
}

// frame draws the axes. level labels a fraction of the chart's height.
func (p plotter) frame(title string, level func(fraction float64) string) chart {
	c := chart{Title: title}
	for _, fraction := range []float64{0, 0.5, 1} {
		c.Levels = append(c.Levels, mark{Y: share(1 - fraction), Text: level(fraction)})
	}
	for step, i := len(p.periods)/3, len(p.periods)/6; i < len(p.periods); i += step {
		c.Times = append(c.Times, mark{X: p.x(float64(i) + 0.5), Text: p.label(p.periods[i])})
	}
	return c
}

func (p plotter) volume(currency money.Currency) chart {
	var highest, total money.Minor
	var created int64
	for _, period := range p.periods {
		highest, total, created = max(highest, period.Volume[currency]), total+period.Volume[currency], created+period.Created
	}
	note := count(created) + " payments created, in all currencies"
	if total == 0 {
		return chart{Title: "Paid volume", Total: "–", Note: note}
	}
	top := roundUp(float64(highest))
	c := p.frame("Paid volume", func(fraction float64) string { return compact(money.Minor(top*fraction), currency) })
	c.Total, c.Note = formatMoney(total, currency), note
	for i, period := range p.periods {
		if amount := period.Volume[currency]; amount > 0 {
			height := max(float64(amount)/top, 0.01)
			c.Bars = append(c.Bars, mark{
				X: p.x(float64(i) + 0.15), Y: share(1 - height), Width: p.x(0.7), Height: share(height),
				Text: p.label(period) + ": " + formatMoney(amount, currency),
			})
		}
	}
	return c
}

// successRate leaves out payments that are still open or were canceled: neither says how the banks did.
func (p plotter) successRate() chart {
	c := p.frame("Success rate", func(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) })
	var paid, failed int64
	joined := false
	for i, period := range p.periods {
		ended := period.Paid + period.Failed
		if ended == 0 {
			joined = false
			continue
		}
		paid, failed = paid+period.Paid, failed+period.Failed
		dot := mark{
			X: p.x(float64(i) + 0.5), Y: share(float64(period.Failed) / float64(ended)),
			Text: fmt.Sprintf("%s: %s of %s", p.label(period), percent(period.Paid, ended), count(ended)),
		}
		if joined {
			c.Lines = append(c.Lines, line{c.Dots[len(c.Dots)-1], dot})
		}
		c.Dots, joined = append(c.Dots, dot), true
	}
	c.Total, c.Note = percent(paid, paid+failed), count(paid)+" paid, "+count(failed)+" failed"
	return c
}

// roundUp returns a top for an axis whose half is a round number too.
func roundUp(highest float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(highest)))
	return math.Ceil(highest/unit/2) * 2 * unit
}

// compact labels an axis, where floats are exact enough.
func compact(amount money.Minor, currency money.Currency) string {
	value, _ := strconv.ParseFloat(major(amount, currency), 64) // It is a decimal number.
	suffixes := []string{"", "k", "M", "B", "T"}
	for ; value >= 1000 && len(suffixes) > 1; value /= 1000 {
		suffixes = suffixes[1:]
	}
	return strconv.FormatFloat(value, 'f', -1, 64) + suffixes[0]
}
