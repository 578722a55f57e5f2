package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/test/check"
)

type browser struct {
	*testing.T
	tab context.Context
}

// openBrowser starts headless Chromium, which may reach loopback only.
func openBrowser(t *testing.T, width, height int64) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopBrowser)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	check.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(width, height)))
	return browser{t, tab}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience/2)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.photograph("failure")
		b.Fatalf("%v; the page says:\n%s", err, b.text())
	}
}

func (b browser) text() string {
	text, _ := chromedp.Run(b.tab, chromedp.Evaluate[string](`document.body.innerText`))
	return text
}

// visible selects the first match of an XPath that a person could click: shown, uncovered and at rest.
func visible(xpath string) chromedp.JSPath {
	return chromedp.JSPath(`(() => {
		const found = document.evaluate(` + strconv.Quote(xpath) + `, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
		return Array.from({length: found.snapshotLength}, (_, i) => found.snapshotItem(i)).find(e => {
			e.scrollIntoView({block: "nearest"});
			const box = e.getBoundingClientRect();
			return e.checkVisibility() && e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)) &&
				!document.getAnimations().some(a => a.playState == "running" && a.effect.getTiming().iterations != Infinity);
		});
	})()`)
}

func (b browser) click(xpath string) {
	b.Helper()
	b.do(chromedp.Click(visible(xpath)))
}

// press clicks the button or link with this text.
func (b browser) press(label string) {
	b.Helper()
	b.click(`//*[self::button or self::a][normalize-space() = "` + label + `"]`)
}

// await waits until the page says something.
func (b browser) await(phrase string) {
	b.Helper()
	for deadline := time.Now().Add(patience / 2); !strings.Contains(b.text(), phrase); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.photograph("failure")
			b.Fatalf("waited for %q; the page says:\n%s", phrase, b.text())
		}
	}
}

// photograph saves a screenshot if SCREENSHOTS names a folder.
func (b browser) photograph(name string) {
	b.Helper()
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		image, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
		check.NoError(b, err)
		check.NoError(b, os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600))
	}
}
