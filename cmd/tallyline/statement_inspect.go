package main

import (
	"fmt"
	"os"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/statement"
)

// layoutFlags say how a CSV or xlsx file is written.
type layoutFlags struct {
	Encoding    string `group:"Layout" help:"Of a text file, such as cp949. UTF-8 by default."`
	Currency    string `group:"Layout" help:"For rows that name none."`
	DateOrder   string `group:"Layout" help:"DMY, MDY or YMD, for dates such as 01/02/2027."`
	DecimalMark string `group:"Layout" help:"point or comma, for amounts such as 1.234."`

	ReferenceColumn   string `group:"Layout" placeholder:"HEADER" help:"The column with our reference. For any column, - says that there is none."`
	DateColumn        string `group:"Layout" placeholder:"HEADER" help:"The booking date."`
	AmountColumn      string `group:"Layout" placeholder:"HEADER" help:"Major units, negative for money out."`
	DebitColumn       string `group:"Layout" placeholder:"HEADER" help:"Money out."`
	CreditColumn      string `group:"Layout" placeholder:"HEADER" help:"Money in."`
	DirectionColumn   string `group:"Layout" placeholder:"HEADER" help:"Debit or credit, beside an amount without a sign."`
	CurrencyColumn    string `group:"Layout" placeholder:"HEADER" help:"The ISO 4217 code."`
	StatusColumn      string `group:"Layout" placeholder:"HEADER" help:"Booked, pending or reversal."`
	TypeColumn        string `group:"Layout" placeholder:"HEADER" help:"Marks charges, interest and funding."`
	DescriptionColumn string `group:"Layout" placeholder:"HEADER" help:"Free text."`
	BalanceColumn     string `group:"Layout" placeholder:"HEADER" help:"The amount of the opening and closing rows."`
}

func (f layoutFlags) layout() statement.Layout {
	return statement.Layout{
		Encoding: f.Encoding, Currency: money.Currency(f.Currency), DateOrder: statement.DateOrder(f.DateOrder), DecimalMark: f.DecimalMark,
		Reference: f.ReferenceColumn, Date: f.DateColumn, Amount: f.AmountColumn, Debit: f.DebitColumn, Credit: f.CreditColumn,
		Direction: f.DirectionColumn, CurrencyColumn: f.CurrencyColumn, Status: f.StatusColumn, Type: f.TypeColumn,
		Description: f.DescriptionColumn, Balance: f.BalanceColumn,
	}
}

type inspectStatement struct {
	File string `arg:"" help:"A camt.053, CSV or xlsx file."`
	layoutFlags
}

func (c *inspectStatement) Run() error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; save the statement to one first", c.File)
	}
	return statement.Inspect(file, info.Size(), c.layout(), os.Stdout)
}
