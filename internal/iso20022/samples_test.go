package iso20022_test

import (
	"encoding/csv"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/isotest"
)

// refusedSamples says what each refusal must name.
var refusedSamples = map[string]string{
	"v08-aws-no-namespace.xml": "namespace", "v08-cbprur-xau-invalid.xml": "InstrForCdtrAgt", "v08-fednowoss-msgdefidr-mismatch.xml": "MsgDefIdr",
	"v08-mojaloop-rwf-long-msgid.xml": "MsgId", "v09-issettled-signed.xml": "namespace", "v13-mx20022-bad-bic.xml": "Dbtr",
	"v02-viafintech-german-prcd.xml": "NtryRef", "v02-viafintech-ing-batch.xml": "MsgId", "v08-viafintech-ubs.xml": "UETR",
}

// firstIdentifier takes it from the manifest's "BIC:X+ClrSys:Y/Z".
var firstIdentifier = regexp.MustCompile(`^(?:empty|(?:BIC:|Othr:|ClrSys:[^/]*/)([^+]*).*)$`)

func TestOtherProjectsMessagesAreReadOrRefusedWithTheCause(t *testing.T) {
	manifest, err := os.Open(harness.ISO20022("manifest.tsv"))
	if err != nil {
		t.Skip("the samples are not at hand:", err)
	}
	defer manifest.Close()
	table := csv.NewReader(manifest)
	table.Comma, table.LazyQuotes, table.FieldsPerRecord = '\t', true, -1
	rows, err := table.ReadAll()
	check.NoError(t, err)
	strict, err := iso20022.NewReader(harness.ISO20022("xsd"))
	check.NoError(t, err)

	for _, row := range rows[1:] {
		sample := map[string]string{}
		for i, value := range row {
			sample[rows[0][i]] = value
		}
		if path, isSample := strings.CutPrefix(sample["file"], "samples/"); isSample {
			t.Run(path, func(t *testing.T) {
				checkSample(t, strict, sample)
				if strings.HasPrefix(path, "pacs.") {
					checkSample(t, newReader(t), sample)
				}
			})
		}
	}
}

func checkSample(t *testing.T, reader *iso20022.Reader, sample map[string]string) {
	file, err := os.ReadFile(harness.ISO20022(sample["file"]))
	check.NoError(t, err)
	m, fault := reader.Read(file)
	if cause := refusedSamples[sample["file"][strings.LastIndex(sample["file"], "/")+1:]]; cause != "" || sample["xsd_valid"] != "yes" {
		check.Equal(t, "refused", fault != nil, true)
		check.Equal(t, fault.Detail+" names "+cause, strings.Contains(fault.Detail, cause), true)
		return
	}
	check.Equal(t, "fault", fault, nil)
	check.Equal(t, "type and id", string(m.Type)+" "+m.ID, sample["version"]+" "+sample["msg_id"])
	for i, transaction := range m.Transactions {
		check.Equal(t, "the transaction's fault", transaction.Fault, nil)
		isotest.Valid(t, m.Forward(i), string(m.Type))
	}
	if sample["txs"] == "" {
		return
	}
	first := m.Transactions[0]
	check.Equal(t, "transactions", strconv.Itoa(len(m.Transactions)), sample["txs"])
	check.Equal(t, "amount", first.Amount.String(), sample["first_amount"]+" "+sample["currency"])
	check.Equal(t, "debtor agent", first.DebtorAgent.String(), firstIdentifier.ReplaceAllString(sample["debtor_agent"], "$1"))
	check.Equal(t, "creditor agent", first.CreditorAgent.String(), firstIdentifier.ReplaceAllString(sample["creditor_agent"], "$1"))
}
