package statement

import (
	"cmp"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// transaction has what an entry (Ntry) and each of its details (TxDtls) can both say.
type transaction struct {
	// references and amounts are in the order in which we prefer them.
	references [6]string
	amounts    [4]writtenAmount
	indicator  string
	class      Class
	returned   bool
	remittance string
	remark     string

	// charges adds those that are part of the amount.
	charges money.Amount
	charge  charge
}

type charge struct {
	amount   writtenAmount
	refunded bool
	separate bool
}

func (t *transaction) reference() string {
	for _, reference := range t.references {
		if reference != "" && !strings.EqualFold(reference, "NOTPROVIDED") && !strings.EqualFold(reference, "NONREF") {
			return reference
		}
	}
	return ""
}

func (t *transaction) text() string {
	return clip(cmp.Or(t.remittance, t.remark), MaxTextBytes)
}

func (t *transaction) chargesIn(currency money.Currency) money.Minor {
	if t.charges.Currency != currency {
		return 0
	}
	return t.charges.Minor
}

func (c *camt) closeInTransaction(t *transaction, path []byte, value field) {
	switch string(path) {
	case "/Refs/EndToEndId":
		t.references[0] = value.String()
	case "/Refs/InstrId":
		t.references[1] = value.String()
	case "/Refs/TxId":
		t.references[2] = value.String()
	case "/Refs/AcctSvcrRef", "/AcctSvcrRef":
		t.references[3] = value.String()
	case "/NtryRef", "/Refs/UETR":
		t.references[4] = value.String()
	case "/RmtInf/Strd/CdtrRefInf/Ref":
		t.remark = cmp.Or(t.remark, value.String())
	case "/NtryDtls/Btch/PmtInfId":
		t.references[5] = value.String()
	case "/Amt":
		t.amounts[0] = value.amount()
	case "/AmtDtls/TxAmt/Amt":
		t.amounts[1] = value.amount()
	case "/AmtDtls/CntrValAmt/Amt":
		t.amounts[2] = value.amount()
	case "/AmtDtls/InstdAmt/Amt":
		t.amounts[3] = value.amount()
	case "/CdtDbtInd":
		t.indicator = value.String()
	case "/BkTxCd/Domn/Fmly/SubFmlyCd", "/BkTxCd/Prtry/Cd":
		t.class = cmp.Or(t.class, c.classes.meaning(value.String()))
	case "/RtrInf":
		t.returned = true
	case "/RmtInf/Ustrd":
		t.remittance = clip(trim(t.remittance+" "+value.String()), MaxTextBytes)
	case "/AddtlTxInf", "/AddtlNtryInf":
		t.remark = value.String()
	case "/Chrgs/Amt", "/Chrgs/Rcrd/Amt": // Up to .02, and later.
		t.charge.amount = value.amount()
	case "/Chrgs/CdtDbtInd", "/Chrgs/Rcrd/CdtDbtInd":
		t.charge.refunded = value.String() == "CRDT"
	case "/Chrgs/Rcrd/ChrgInclInd":
		t.charge.separate = !value.isTrue()
	case "/Chrgs", "/Chrgs/Rcrd":
		c.endCharge(t)
	}
}

// endCharge passes over a charge that it cannot read: charges explain an amount, and never change one.
func (c *camt) endCharge(t *transaction) {
	ended, indicator := t.charge, "CRDT"
	t.charge = charge{}
	if ended.separate || ended.amount.text == "" {
		return
	}
	if ended.refunded {
		indicator = "DBIT"
	}
	amount, unreadable := c.signed(ended.amount, indicator)
	if sum, err := t.chargesIn(amount.Currency).Add(amount.Minor); unreadable == nil && err == nil {
		t.charges = money.Amount{Minor: sum, Currency: amount.Currency}
	}
}
