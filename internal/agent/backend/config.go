package backend

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jsprof/jsprof/profile"
)

const (
	commonPrefix   = "OTEL_EXPORTER_OTLP_"
	profilesPrefix = commonPrefix + "PROFILES_"
)

// setting returns one of OpenTelemetry's exporter settings.
func setting(name string) string {
	return cmp.Or(os.Getenv(profilesPrefix+name), os.Getenv(commonPrefix+name))
}

// InEnvironment reports whether the environment names an OTLP endpoint.
func InEnvironment() bool { return setting("ENDPOINT") != "" }

// New makes a client for a server's base address, or else for the endpoint in the
// environment, with OpenTelemetry's settings and more headers as "Name: value".
// Its errors quote no address or header, since those hold credentials.
func New(protocol Protocol, address string, headers []string, userAgent string) (*Client, error) {
	c := &Client{protocol: protocol, header: http.Header{"User-Agent": {userAgent}}}
	c.maxBytes.Store(int64(protocol.maxBytes))
	if err := c.setURL(address); err != nil {
		return nil, err
	}
	setting := setting
	if other, err := url.Parse(setting("ENDPOINT")); err == nil && other.Host != "" && other.Hostname() != c.url.Hostname() {
		// The credentials in the environment are meant for another server.
		setting = func(string) string { return "" }
	}
	if err := c.setHeaders(setting("HEADERS"), headers); err != nil {
		return nil, err
	}
	c.secrets = c.findSecrets()
	c.header.Set("Content-Type", protocol.contentType)

	compression := strings.ToLower(setting("COMPRESSION"))
	if c.compress = compression != "none"; !slices.Contains([]string{"", "gzip", "none"}, compression) {
		return nil, errors.New(commonPrefix + "COMPRESSION must be gzip or none")
	}
	milliseconds, err := strconv.ParseUint(cmp.Or(setting("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return nil, errors.New(commonPrefix + "TIMEOUT must be a number of milliseconds")
	}
	config, err := tlsConfig(setting("CERTIFICATE"), setting("CLIENT_CERTIFICATE"), setting("CLIENT_KEY"))
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second},
		Timeout:   time.Duration(milliseconds) * time.Millisecond,
		// Profiles and credentials go only where the user said.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func (c *Client) setURL(address string) (err error) {
	exact := false
	if address == "" {
		if p := setting("PROTOCOL"); p != "" && p != "http/protobuf" {
			return fmt.Errorf("%sPROTOCOL is %s, and jsprof sends http/protobuf; give that endpoint, usually port 4318, with --otlp", commonPrefix, p)
		}
		address, exact = setting("ENDPOINT"), os.Getenv(profilesPrefix+"ENDPOINT") != ""
	}
	if c.url, err = url.Parse(address); err != nil || c.url.Hostname() == "" || c.url.Scheme != "http" && c.url.Scheme != "https" {
		return errors.New("the server's address must be a URL such as http://localhost:4318, with special characters in a password escaped")
	}
	if !exact {
		c.url.Path = strings.TrimSuffix(strings.TrimRight(c.url.Path, "/"), c.protocol.path) + c.protocol.path
	}
	return nil
}

func (c *Client) setHeaders(list string, more []string) error {
	pairs, err := ParsePairs(list)
	if err != nil {
		return fmt.Errorf("%sHEADERS: %w", commonPrefix, err)
	}
	for _, header := range more {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return errors.New(`--header must look like "Name: value"`)
		}
		pairs = append(pairs, profile.Attr{Key: name, Value: value})
	}
	token := regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	for _, pair := range pairs {
		value := strings.TrimSpace(pair.Value)
		if !token.MatchString(pair.Key) || strings.ContainsFunc(value, unicode.IsControl) {
			return errors.New("a header's name or value has a character that HTTP does not allow")
		}
		c.header.Set(pair.Key, value)
	}
	return nil
}

// findSecrets returns what must not be logged, longest first.
func (c *Client) findSecrets() (secrets []string) {
	if user := c.url.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, password, user.Username(), base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for _, values := range c.url.Query() {
		secrets = append(secrets, values...)
	}
	for name, values := range c.header {
		if name != "User-Agent" {
			secrets = append(secrets, strings.Fields(values[0])...)
		}
	}
	secrets = slices.DeleteFunc(append(secrets, c.url.RawQuery), func(s string) bool { return len(s) < 4 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// ParsePairs reads OpenTelemetry's "key=value,key=value", whose values are percent-encoded.
func ParsePairs(list string) (pairs []profile.Attr, err error) {
	for i, item := range strings.Split(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, value, ok := strings.Cut(item, "=")
		key = strings.TrimSpace(key)
		if value, err = url.PathUnescape(strings.TrimSpace(value)); !ok || key == "" || err != nil {
			return nil, fmt.Errorf("item %d is not key=value with a percent-encoded value", i+1)
		}
		pairs = append(pairs, profile.Attr{Key: key, Value: value})
	}
	return pairs, nil
}

func tlsConfig(authority, certificate, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != "" {
		text, err := os.ReadFile(authority)
		if err != nil {
			return nil, fmt.Errorf("%sCERTIFICATE: %w", commonPrefix, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%sCERTIFICATE: %s holds no PEM certificate", commonPrefix, authority)
		}
	}
	if certificate == "" && key == "" {
		return config, nil
	}
	// It is read for each connection, since certificates are renewed while the agent runs.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		return &pair, err
	}
	if _, err := config.GetClientCertificate(nil); err != nil {
		return nil, fmt.Errorf("%sCLIENT_CERTIFICATE and CLIENT_KEY must name a pair of PEM files: %w", commonPrefix, withoutPath(err))
	}
	return config, nil
}

// withoutPath guards against a key that was put where its file's name belongs.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
