// Package isotest holds messages to ISO's own schemas, which we do not ship.
package isotest

import (
	"encoding/xml"
	"os"
	"sync"
	"testing"

	xsdvalidate "github.com/terminalstatic/go-xsd-validate"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

var (
	mu      sync.Mutex
	schemas = map[string]*xsdvalidate.XsdHandler{}
)

// Valid requires a bare Document of a type. It checks the rest where the schemas are at hand, and says so where not.
func Valid(t testing.TB, document []byte, messageType string) {
	t.Helper()
	var root struct{ XMLName xml.Name }
	check.NoError(t, xml.Unmarshal(document, &root))
	check.Equal(t, "root", root.XMLName, xml.Name{Space: "urn:iso:std:iso:20022:tech:xsd:" + messageType, Local: "Document"})

	mu.Lock()
	defer mu.Unlock()
	if schemas[messageType] == nil {
		xsd, err := os.ReadFile(harness.ISO20022("xsd/" + messageType + ".xsd"))
		if err != nil {
			t.Log("not checked against the official schema:", err)
			return
		}
		_, err = iso20022.NewReader("") // It sets libxml2 up, which may be done only once.
		check.NoError(t, err)
		schemas[messageType], err = xsdvalidate.NewXsdHandlerMem(xsd, xsdvalidate.ParsErrDefault)
		check.NoError(t, err)
	}
	if err := schemas[messageType].ValidateMem(document, xsdvalidate.ParsErrDefault); err != nil {
		t.Fatalf("not a valid %s: %v\n%.3000s", messageType, err, document)
	}
}
