package bank

import (
	"embed"
	"html/template"
	"net/http"
)

//go:embed pages.html
var pageFiles embed.FS

var pages = template.Must(template.ParseFS(pageFiles, "pages.html"))

func render[Data any](w http.ResponseWriter, name string, data Data) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pages.ExecuteTemplate(w, name, data) // It fails only if the browser has gone.
}

func (b *Bank) showConfirmation(w http.ResponseWriter, r *http.Request) {
	answer, err := b.books.update(r.PathValue("reference"), expireUnconfirmed)
	b.renderConfirmation(w, answer, err)
}

func (b *Bank) confirm(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	conclude := func(pending request) request { return pending.decline("payer_declined") }
	if r.FormValue("decision") == "approve" {
		conclude = b.books.execute
	}
	answer, err := b.finish(r.PathValue("reference"), awaitingPayer, conclude)
	b.renderConfirmation(w, answer, err)
}

func (b *Bank) renderConfirmation(w http.ResponseWriter, answer request, err error) {
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case answer.Status == notFound:
		http.Error(w, "There is no such request.", http.StatusNotFound)
	default:
		render(w, "confirm", struct {
			Bank   string
			Report report
		}{b.Name, b.reportOn(answer)})
	}
}
