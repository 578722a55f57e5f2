package bank

import (
	"encoding/csv"
	"errors"
	"io"
	"strconv"

	"github.com/bojanz/currency"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/transform"
)

// status picks the word for a line: booked, pending or a reversal.
func (l line) status(booked, pending, reversal string) string {
	switch {
	case l.pending:
		return pending
	case l.reversal:
		return reversal
	}
	return booked
}

var koreanKinds = map[LineKind]string{Ordinary: "이체", Charge: "수수료", Interest: "이자", Funding: "자금이체"}

// writeKoreanCSV writes as Korean banks export: CP949, a title, grouped thousands, and money out and in apart.
func (d *daily) writeKoreanCSV(w io.Writer) error {
	encoded := transform.NewWriter(w, encoding.ReplaceUnsupported(korean.EUCKR.NewEncoder()))
	rows := csv.NewWriter(encoded)
	rows.UseCRLF = true
	write := func(cells ...string) { _ = rows.Write(cells) } // The writer keeps its first error.
	date := d.day.Format("2006.01.02")
	write("거래내역조회", d.bank.Name)
	write("거래일자", "거래고유번호", "거래구분", "적요", "통화", "출금액", "입금액", "잔액", "상태")
	formatter := currency.NewFormatter(currency.NewLocale("ko"))
	formatter.CurrencyDisplay = currency.DisplayNone
	for _, s := range d.sections() {
		grouped := func(minor int64) string {
			amount, _ := currency.NewAmountFromInt64(minor, s.currency) // Only known currencies are booked.
			return formatter.Format(amount)
		}
		balance := s.opening
		write(date, "", "", "기초잔액", s.currency, "", "", grouped(balance), "")
		for l := range s.lines {
			if !l.pending {
				balance += l.AmountMinor
			}
			write(date, l.Reference, koreanKinds[l.Kind], "탤리라인", s.currency,
				grouped(max(-l.AmountMinor, 0)), grouped(max(l.AmountMinor, 0)), grouped(balance), l.status("정상", "처리중", "취소"))
		}
		write(date, "", "", "기말잔액", s.currency, "", "", grouped(s.closing), "")
	}
	rows.Flush()
	return errors.Join(rows.Error(), encoded.Close())
}

// writeWorkbook uses real date cells and numeric cells.
func (d *daily) writeWorkbook(w io.Writer) (err error) {
	book := excelize.NewFile()
	defer func() { err = errors.Join(err, book.Close()) }()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	const shortDate = 14
	dateStyle, err := book.NewStyle(&excelize.Style{NumFmt: shortDate})
	rows, date := 0, excelize.Cell{StyleID: dateStyle, Value: d.day}
	write := func(cells ...any) {
		if rows++; err == nil {
			err = sheet.SetRow("A"+strconv.Itoa(rows), cells)
		}
	}
	write(d.bank.Name + ", statement of " + d.date())
	write("Reference", "Date", "Amount", "Currency", "Status", "Type")
	for _, s := range d.sections() {
		write("Opening balance", date, s.cell(s.opening), s.currency)
		for l := range s.lines {
			write(l.Reference, date, s.cell(l.AmountMinor), s.currency, l.status("Booked", "Pending", "Reversal"), string(l.Kind))
		}
		write("Closing balance", date, s.cell(s.closing), s.currency)
	}
	if err := errors.Join(err, sheet.Flush()); err != nil {
		return err
	}
	return book.Write(w)
}

// cell is a number, or text where a spreadsheet's 15 digits would round it.
func (s section) cell(minor int64) any {
	if number, err := strconv.ParseFloat(s.major(minor), 64); err == nil && max(minor, -minor) < 1e15 {
		return number
	}
	return s.major(minor)
}
