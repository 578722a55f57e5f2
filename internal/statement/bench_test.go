package statement_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

func longText(start, end string, lines int, line func(i int) string) string {
	var file strings.Builder
	file.WriteString(start)
	for i := range lines {
		file.WriteString(line(i))
	}
	return file.String() + end
}

// BenchmarkRead reads from disk, and reports the largest heap that it saw.
func BenchmarkRead(b *testing.B) {
	for _, format := range []struct {
		name  string
		write func(lines int) string
	}{
		{"csv", func(lines int) string {
			return longText(header, "", lines, func(i int) string { return fmt.Sprintf("%026d,2027-01-02,%d,KRW\n", i, i) })
		}},
		{"camt", func(lines int) string {
			return longText(camtStart+stmtStart, "</Stmt>"+camtEnd, lines, func(i int) string {
				return entry(fmt.Sprint(i), "CRDT", "<Sts><Cd>BOOK</Cd></Sts>"+details(detail(fmt.Sprintf("%026d", i), "")))
			})
		}},
		{"xlsx", func(lines int) string { return longWorkbook(b, lines) }},
	} {
		for _, lines := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(format.name, "/", lines), func(b *testing.B) {
				file, err := os.Create(filepath.Join(b.TempDir(), "statement"))
				check.NoError(b, err)
				defer file.Close()
				size, err := file.WriteString(format.write(lines))
				check.NoError(b, err)
				debug.FreeOSMemory()
				var memory runtime.MemStats
				var peak uint64
				for b.Loop() {
					statements, err := statement.Read(file, int64(size), statement.Layout{}, func(line statement.Line) error {
						if line.Row%5000 == 0 {
							runtime.ReadMemStats(&memory)
							peak = max(peak, memory.HeapInuse)
						}
						return nil
					})
					check.NoError(b, err)
					check.Equal(b, "lines", statements[0].Lines, lines)
				}
				b.ReportMetric(float64(size)/1e6, "file-MB")
				b.ReportMetric(float64(peak)/1e6, "heap-MB")
			})
		}
	}
}
