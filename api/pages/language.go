package pages

import (
	"cmp"
	"fmt"

	"golang.org/x/text/language"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/movement"
)

const languageCookie = "tallyline_language"

// texts are keyed by a name of their own, or by a status, reason or code.
type texts map[string]string

var (
	languages = []language.Tag{language.English, language.Korean}
	catalogs  = []texts{english, korean}
	matcher   = language.NewMatcher(languages)
)

func (t texts) get(key any) string {
	name := fmt.Sprint(key)
	return cmp.Or(t[name], movement.FailureCode(name).Message(), t["refused"])
}

// language follows the visitor's choice, or else the browser's.
func (s *site) language(v *web.Visit) (string, texts) {
	remembered, _ := v.Cookie(languageCookie)
	_, i := language.MatchStrings(matcher, v.Query("lang"), remembered, v.GetHeader("Accept-Language"))
	if v.Query("lang") != "" {
		s.SetCookie(v, languageCookie, languages[i].String(), 0)
	}
	return languages[i].String(), catalogs[i]
}
