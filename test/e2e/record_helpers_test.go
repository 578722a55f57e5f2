package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

var recordAs = flag.String("record", "", "add histories for the replay test to this folder of workflows/testdata")

// recorded are the subtests whose histories are kept. Together they take each workflow through its branches.
var recorded = []string{
	"ok/payment", "ok/capture", "ok/void", "ok/transfer-to", "ok/refund", "ok/payout", "ok/repayment", "insufficient_funds/payment", "closed/transfer-to",
	"requires_auth/payment", "slow/payout", "lost_request/payment", "lost_reply/transfer-from", "lost_reply/refund", "lost_reply/repayment",
	"lost_reply/payment/Reset_at_2", "lost_reply/payment/Cancel_at_2", "ok/capture/Cancel_at_2", "Reconcile", "CloseDay/Reset", "InterbankTransaction",
}

// aboutTheMachine are the fields that name a host, a process or a path. A replay reads none of them.
var aboutTheMachine = []protoreflect.Name{"identity", "stack_trace", "binary_checksum", "worker_version", "build_id", "prev_auto_reset_points", "worker_instance_key"}

// recordHistory keeps one run of a workflow, if -record asks for that.
func recordHistory(t *testing.T, test string, w workflow, runID string) {
	t.Helper()
	_, name, _ := strings.Cut(test, "/")
	if *recordAs == "" || !slices.Contains(recorded, name) {
		return
	}
	events := &history.History{Events: w.history(t, runID)}
	check.NoError(t, protorange.Range(events.ProtoReflect(), func(at protopath.Values) error {
		message, ok := at.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		fields := message.Descriptor().Fields()
		for _, name := range aboutTheMachine {
			if field := fields.ByName(name); field != nil {
				message.Clear(field)
			}
		}
		if sticky := fields.ByName("normal_name"); sticky != nil && message.Has(sticky) {
			message.Set(fields.ByName("name"), protoreflect.ValueOfString("sticky"))
		}
		return nil
	}))
	// One event to a line.
	var lines [][]byte
	for _, event := range events.GetEvents() {
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(event)
		check.NoError(t, err)
		var line bytes.Buffer
		check.NoError(t, json.Compact(&line, text))
		lines = append(lines, line.Bytes())
	}
	dir := filepath.Join(harness.Root(), "workflows", "testdata", *recordAs)
	check.NoError(t, os.MkdirAll(dir, 0o750))
	check.NoError(t, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(name, "/", ".")+".json"),
		slices.Concat([]byte("{\"events\":[\n"), bytes.Join(lines, []byte(",\n")), []byte("\n]}\n")), 0o600))
}
