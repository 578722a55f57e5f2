package main

import (
	"fmt"
	"io"
	"os"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
)

type schemaFlags struct {
	ISOSchemaDir string `name:"iso-schema-dir" type:"existingdir" placeholder:"DIR" help:"Enforce ISO's own schemas as well as our profile. Files are named like pacs.008.001.08.xsd."`
}

type messageCommand struct {
	Inspect inspectMessage `cmd:"" help:"Print what the gateway reads from a message, or why it refuses it."`
	Schema  printSchema    `cmd:"" help:"Print the XSD that the gateway holds a type of message to."`
}

type inspectMessage struct {
	schemaFlags
	File *os.File `arg:"" help:"The message, or - for standard input."`
}

type inspectedTransaction struct {
	money.Amount
	DebtorAgent      string `json:"debtor_agent"`
	CreditorAgent    string `json:"creditor_agent"`
	InstructingAgent string `json:"instructing_agent,omitempty"`
	InstructedAgent  string `json:"instructed_agent,omitempty"`
	SettlementDate   string `json:"settlement_date,omitempty"`
	iso20022.IDs
}

func (c *inspectMessage) Run() error {
	defer c.File.Close()
	reader, err := iso20022.NewReader(c.ISOSchemaDir)
	if err != nil {
		return err
	}
	file, err := io.ReadAll(io.LimitReader(c.File, iso20022.MaxBytes+1))
	if err != nil {
		return err
	}
	m, fault := reader.Read(file)
	if fault != nil {
		return fault
	}
	transactions := make([]inspectedTransaction, len(m.Transactions))
	for i, t := range m.Transactions {
		if t.Fault != nil {
			return fmt.Errorf("%s: %w", m.Element(i), t.Fault)
		}
		transactions[i] = inspectedTransaction{
			t.Amount, t.DebtorAgent.String(), t.CreditorAgent.String(), t.Instructing.String(), t.Instructed.String(), string(t.Date), t.IDs,
		}
	}
	return printJSON(struct {
		Type         iso20022.Type          `json:"type"`
		MessageID    string                 `json:"message_id"`
		BusinessID   string                 `json:"business_message_id,omitempty"`
		Transactions []inspectedTransaction `json:"transactions"`
	}{m.Type, m.ID, m.BusinessID, transactions})
}

type printSchema struct {
	Type iso20022.Type `arg:"" help:"The type with its version, such as pacs.008.001.08."`
}

func (c *printSchema) Run() error {
	xsd, err := iso20022.Profile(c.Type)
	if err == nil {
		_, err = os.Stdout.Write(xsd)
	}
	return err
}
