// Package manifest is sandbox.json: all that a client needs to use a running sandbox.
package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// FileName is the manifest's name in the data folder. The file exists only while the sandbox is ready.
const FileName = "sandbox.json"

// Manifest lists a sandbox's addresses and logins.
type Manifest struct {
	APIURL            string `json:"api_url"`
	ConsoleURL        string `json:"console_url"`
	ShopURL           string `json:"shop_url"`
	BankURL           string `json:"bank_url"`
	MetricsURL        string `json:"metrics_url"`
	TemporalUIURL     string `json:"temporal_ui_url"`
	TemporalAddress   string `json:"temporal_address"`
	TemporalNamespace string `json:"temporal_namespace"`
	DatabaseURL       string `json:"database_url"`
	ServePIDFile      string `json:"serve_pid_file"`
	// ServeEnv is the environment in which tallyline runs, for a second process or an admin command.
	ServeEnv map[string]string `json:"serve_env"`
	// BankWebhookSecrets let a test sign a webhook as a bank would.
	BankWebhookSecrets map[string]string `json:"bank_webhook_secrets"`
	Seed
}

// Seed is the demo data.
type Seed struct {
	Merchants    []Key              `json:"merchants"`
	Shop         Key                `json:"shop"`
	Platform     Key                `json:"platform"`
	Payer        Login              `json:"payer"`
	Operators    []Login            `json:"operators"`
	Participants []Participant      `json:"participants"`
	Accounts     map[string]Account `json:"accounts"`
}

// Key is a demo caller that has an API key.
type Key struct {
	ID     string `json:"id"`
	APIKey string `json:"api_key"`
}

// Login is a demo user.
type Login struct {
	ID          string `json:"id"`
	Username    string `json:"username"`
	Password    string `json:"password"`
	AccessToken string `json:"access_token,omitempty"`
}

// Participant is a demo bank. Its ID is both its BIC and its member id.
type Participant struct {
	Login
	CallerID string `json:"caller_id"`
}

// Account is a test account, which the payer has linked.
type Account struct {
	LinkID        string `json:"link_id"`
	Institution   string `json:"institution"`
	AccountNumber string `json:"account_number"`
	Currency      string `json:"currency"`
}

// Read returns the manifest of the sandbox in dir.
func Read(dir string) (Manifest, error) {
	var m Manifest
	content, err := os.ReadFile(filepath.Join(dir, FileName))
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(content, &m)
	return m, err
}

// Environ returns this process's environment with ServeEnv added.
func (m Manifest) Environ() []string {
	environ := os.Environ()
	for name, value := range m.ServeEnv {
		environ = append(environ, name+"="+value)
	}
	return environ
}
