package console

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/report"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/spreadsheet"
)

func (s *console) reconciliationRoutes() {
	s.get("/reconciliation", viewers, s.listRuns)
	s.post("/reconciliation", operators, s.startRun, s.listRuns)
	s.get("/reconciliation/:id", viewers, s.showRun)
	s.get("/upload", operators, s.showUploadForm)
	s.routes.POST("/upload", s.private(operators, uploading, s.orElse(s.upload, s.showUploadForm)))
	s.get("/statements/:id/file", viewers, s.downloadOriginal)
	s.get("/report", viewers, s.downloadReport)
}

func (s *console) listRuns(v *visit) error {
	banks, err := s.Banks.List(v.Ctx)
	if err != nil {
		return err
	}
	filter := reconcile.RunFilter{Institution: id.Institution(v.Query("institution")), Late: v.Query("late") != ""}
	return table[reconcile.Reconciliation]{
		name: "reconciliation-runs",
		read: func(ctx context.Context, request page.Request) (page.List[reconcile.Reconciliation], error) {
			return s.Reconciler.List(ctx, filter, request)
		},
		heading: "id,institution,day,status,needs_someone,carried_over,problem",
		record: func(r reconcile.Reconciliation) []string {
			return []string{
				string(r.ID), string(r.Institution), string(r.Day), string(r.Status), strconv.FormatBool(r.NeedsSomeone()), strconv.Itoa(r.CarriedOver),
				spreadsheet.Text(r.Problem),
			}
		},
	}.serve(s, v, "runs", banks)
}

func (s *console) startRun(v *visit) error {
	run, err := s.Reconciler.Start(v.Ctx, v.Actor, id.Institution(v.Field("bank")), calendar.Day(v.Field("day")))
	if err != nil {
		return err
	}
	return v.SeeOther(href(run.ID))
}

func (s *console) showRun(v *visit) error {
	run, err := s.Reconciler.Get(v.Ctx, id.Run(v.Param("id")))
	if err != nil {
		return err
	}
	if run.Status == reconcile.Running && v.Query("format") == "" {
		v.Header("Refresh", "2")
	}
	return s.items(review.Filter{Institution: run.Institution, Day: run.Day}).serve(s, v, "run", struct {
		reconcile.Reconciliation
		WorkflowURL string
	}{run, s.workflowURL(string(run.ID))})
}

type uploadPage struct {
	Banks provider.Listings
	Days  []reconcile.ImportedDay
}

func (s *console) showUploadForm(v *visit) error {
	return s.showUpload(v, nil)
}

func (s *console) showUpload(v *visit, days []reconcile.ImportedDay) error {
	banks, err := s.Banks.List(v.Ctx)
	if err != nil {
		return err
	}
	return v.show("upload", uploadPage{banks, days})
}

func (s *console) upload(v *visit) error {
	file, _, err := v.Request.FormFile("file")
	if err != nil {
		return refusal.Invalid("file", "choose the statement")
	}
	defer file.Close()
	f := &form{v: v}
	how := reconcile.Upload{Day: calendar.Day(f.text("day")), Split: f.text("split") != "", AsOf: f.moment("as_of"), DryRun: f.text("mode") != "import"}
	if f.fault != nil {
		return f.fault
	}
	days, err := s.Reconciler.Import(v.Ctx, v.Actor, id.Institution(f.text("bank")), file, how)
	if err != nil {
		return err
	}
	if len(days) == 1 && !how.DryRun && !days[0].Unchanged {
		return v.finish(href(days[0].Run), imported)
	}
	return s.showUpload(v, days)
}

func (s *console) downloadOriginal(v *visit) error {
	st, err := s.Reconciler.Statement(v.Ctx, id.Statement(v.Param("id")))
	if err == nil {
		web.Download(v.Context, s.Log, "application/octet-stream", string(st.ID), func(ctx context.Context, out io.Writer) error {
			return s.Reconciler.WriteOriginal(ctx, st, out)
		})
	}
	return err
}

// downloadReport exports a report on the whole ledger, or with a merchant its statement.
func (s *console) downloadReport(v *visit) error {
	name, write := v.Query("name"), report.Reports[v.Query("name")]
	if merchant := id.Principal(v.Query("merchant")); merchant != "" {
		if p, err := s.Directory.Get(v.Ctx, merchant); err != nil || p.Kind != auth.Merchant {
			return cmp.Or(err, refusal.New(refusal.NotFound, "merchant", "there is no such merchant"))
		}
		name, write = "statement", func(books report.Books, ctx context.Context, out io.Writer) error {
			return books.MerchantStatement(ctx, out, merchant)
		}
	}
	if write == nil {
		return refusal.New(refusal.NotFound, "name", "there is no such report")
	}
	books, err := report.Open(v.Ctx, s.Calendar, v.Query("period"))
	if err != nil {
		return err
	}
	if err := audited(s, v, "export", name, nil); err != nil {
		return err
	}
	web.Download(v.Context, s.Log, web.CSV, name+"-"+cmp.Or(v.Query("period"), string(books.LastDay))+".csv", func(ctx context.Context, out io.Writer) error {
		return write(books, ctx, out)
	})
	return nil
}
