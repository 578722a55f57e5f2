package metrics

import "github.com/prometheus/client_golang/prometheus"

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

type series struct {
	desc       *prometheus.Desc
	labels     [3]string
	labelCount int
}

func seriesOf(desc *prometheus.Desc, labels []string) series {
	at := series{desc: desc, labelCount: len(labels)}
	copy(at.labels[:], labels)
	return at
}

// samples folds rows into series, which have fewer labels than the rows have columns.
type samples map[series]float64

// add with zero makes a series that says "none".
func (s samples) add(desc *prometheus.Desc, value float64, labels ...string) {
	s[seriesOf(desc, labels)] += value
}

func (s samples) raise(desc *prometheus.Desc, value float64, labels ...string) {
	at := seriesOf(desc, labels)
	s[at] = max(s[at], value)
}
