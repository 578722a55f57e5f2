package main

import "github.com/alecthomas/kong"

// examples end each command's --help. They leave out the database's settings, which belong in variables.
var examples = map[string]string{
	"serve":   "--public-url https://pay.example --listen :443 --tls-cert chain.pem --tls-key key.pem",
	"migrate": "--temporal-address temporal.internal:7233 --temporal-wait 2m",
	"verify":  "--database-url postgres://tallyline@db.internal/tallyline",

	"message inspect":   "pacs008.xml",
	"message schema":    "pacs.008.001.08",
	"statement inspect": "january.csv --currency KRW --encoding cp949",
	"statement import":  "camt053.xml --institution first-bank --dry-run",

	"admin create":                 `operator "First Admin" --username admin --role admin`,
	"admin list":                   "merchant",
	"admin disable":                "mer_…",
	"admin enable":                 "mer_…",
	"admin replace-secret":         "mer_…",
	"admin remove-authenticator":   "usr_…",
	"admin set-institution":        `first-bank --name "First Bank" --base-url https://api.bank.example --client-secret "$SECRET"`,
	"admin erase":                  "usr_…",
	"admin restore status":         "",
	"admin restore declare":        "--since 2027-03-01T02:00:00Z",
	"admin restore resume":         "first-bank",
	"admin restore resume-gateway": "",
	"admin restore give-up":        "po_…",
	"admin reseal":                 `--encryption-keys "$NEW,$OLD"`,
}

func addExamples(k *kong.Kong) error {
	for _, command := range k.Model.Leaves(true) {
		if arguments, ok := examples[command.Path()]; ok {
			command.Detail += "\n\nExample:\n\n  " + command.FullPath() + " " + arguments
		}
	}
	return nil
}
