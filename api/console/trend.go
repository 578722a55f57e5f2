package console

import (
	"maps"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/money"
)

// trend is the payments of a window.
type trend struct {
	Windows             []digest.Window
	Window              digest.Window
	Currencies          []money.Currency
	Currency            money.Currency
	Volume, SuccessRate chart
}

func (s *console) addTrend(v *visit, o *overview) (err error) {
	o.Windows = digest.Windows
	if i := slices.IndexFunc(o.Windows, func(w digest.Window) bool { return w.Name == v.Query("window") }); i >= 0 {
		o.Window = o.Windows[i]
	} else if o.Window, err = s.digest.Usual(v.Ctx, o.Now); err != nil {
		return err
	}
	periods, err := s.digest.Payments(v.Ctx, o.Window, o.Now)
	if err != nil {
		return err
	}
	volumes := map[money.Currency]money.Minor{}
	for _, p := range periods {
		for currency, amount := range p.Volume {
			volumes[currency] += amount
		}
	}
	o.Currencies, o.Currency = slices.Sorted(maps.Keys(volumes)), money.Currency(v.Query("currency"))
	if volumes[o.Currency] == 0 {
		o.Currency = ""
		for _, currency := range o.Currencies {
			if volumes[currency] > volumes[o.Currency] {
				o.Currency = currency
			}
		}
	}
	plot := plotter{periods: periods, zone: v.Zone, layout: "15:04"}
	if o.Window == digest.LastMonth {
		plot.zone, plot.layout = time.UTC, "Jan 2" // The digest's days are UTC's.
	}
	o.Volume, o.SuccessRate = plot.volume(o.Currency), plot.successRate()
	return nil
}
