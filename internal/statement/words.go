package statement

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// trim drops the spaces around a value, the invisible ones too.
func trim(text string) string {
	plain := func(b byte) bool { return b > ' ' && b < utf8.RuneSelf }
	if text == "" || (plain(text[0]) && plain(text[len(text)-1])) {
		return text
	}
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Cf, r) })
}

// fold keeps a name's letters and digits, in lower case, so that its spellings compare equal.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

func isDigit(b byte) bool {
	return b >= '0' && b <= '9'
}

func hasDigit(text string) bool {
	for i := range len(text) {
		if isDigit(text[i]) {
			return true
		}
	}
	return false
}

// vocabulary gives folded words their meaning.
type vocabulary[Meaning any] map[string]Meaning

// newVocabulary takes each meaning's words with spaces between them.
func newVocabulary[Meaning comparable](words map[Meaning]string) vocabulary[Meaning] {
	v := vocabulary[Meaning]{}
	for meaning, list := range words {
		for word := range strings.FieldsSeq(list) {
			v[word] = meaning
		}
	}
	return v
}

// glossary is a vocabulary that remembers how one file spells its words, because folding is slow.
type glossary[Meaning any] struct {
	words vocabulary[Meaning]
	seen  map[string]Meaning
}

const maxRemembered = 4096

func (v vocabulary[Meaning]) glossary() glossary[Meaning] {
	return glossary[Meaning]{v, map[string]Meaning{}}
}

// meaning is the zero value for an unknown word.
func (g glossary[Meaning]) meaning(word string) (meaning Meaning) {
	if word == "" || len(word) > maxHeaderBytes {
		return meaning
	}
	meaning, ok := g.seen[word]
	if !ok {
		meaning = g.words[fold(word)]
		remember(g.seen, word, meaning)
	}
	return meaning
}

// remember adds to a cache of bounded size. The key is copied, or it would keep its whole row alive.
func remember[Value any](cache map[string]Value, key string, value Value) {
	if len(cache) >= maxRemembered {
		clear(cache)
	}
	cache[strings.Clone(key)] = value
}

type status int

const (
	booked status = iota + 1
	notBooked
	reversal
)

type direction int

const (
	moneyIn direction = iota + 1
	moneyOut
)

var (
	statuses = newVocabulary(map[status]string{
		booked:    "book booked posted settled cleared complete completed executed processed paid done ok success successful succeeded 정상 완료 성공 처리완료",
		notBooked: "pdng pending processing unbooked info futr scheduled failed rejected declined 대기 보류 처리중 예정 미결제 실패 거절",
		reversal:  "reversal reversed rvsl 취소 정정",
	})
	directions = newVocabulary(map[direction]string{
		moneyIn:  "c cr crdt credit in deposit 입금",
		moneyOut: "d dr db dbit debit out withdrawal 출금 지급",
	})
	// classes has the ISO 20022 sub-family codes too.
	classes = newVocabulary(map[Class]string{
		Charge:   "charge charges fee fees bankcharge bankfee servicecharge commission chrg comm comt 수수료",
		Interest: "interest intr 이자 예금이자 결산이자",
		Funding:  "funding topup sweep topg swep zaba 자금이체 자금조달",
	})
)
