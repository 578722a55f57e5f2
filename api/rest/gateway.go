package rest

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/gateway"
	"github.com/tallyline/tallyline/internal/auth"
)

// gatewayRoute does not go through route: its checks have an order of their own, and its bodies are XML.
func (s *server) gatewayRoute(router *gin.Engine) {
	door := gateway.New(s.Services)
	router.POST(gateway.Path, func(c *gin.Context) {
		c.Header("Cache-Control", "no-store")
		if err := door.Serve(c, bearer(c.GetHeader("Authorization"))); err != nil {
			abort(c, s.problemFor(c.Request.Context(), err))
		}
	})
	text := &huma.Schema{Type: huma.TypeString}
	xml := map[string]*huma.MediaType{"application/xml": {Schema: text}}
	s.api.OpenAPI().AddOperation(&huma.Operation{
		Method: http.MethodPost, Path: gateway.Path, OperationID: "send-a-message", Summary: "Send a message",
		Description: "A pacs.008, pacs.009, pacs.004 or pacs.028, bare or in an envelope.",
		Security:    []map[string][]string{{string(auth.Participant): {}}},
		Parameters: []*huma.Param{
			{Name: "X-Timestamp", In: "header", Required: true, Schema: text, Description: "Unix seconds or RFC 3339."},
			{Name: "X-Nonce", In: "header", Required: true, Schema: text, Description: "Fresh for each request, a resend too."},
		},
		RequestBody: &huma.RequestBody{Required: true, Content: xml},
		Responses: map[string]*huma.Response{
			"200": {Description: "A pacs.002, whatever the status.", Content: xml},
			"400": {Description: "An admi.002, for XML that cannot be read.", Content: xml},
			"403": {Description: "A pacs.002, if every transaction would debit another participant.", Content: xml},
			"413": {Description: "An admi.002.", Content: xml},
		},
	})
}
