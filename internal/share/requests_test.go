package share_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/profile"
)

func TestRoutesAndSpanNamesLoseWhatWasMadeAtRunTime(t *testing.T) {
	const route, span, id = profile.AttrRoute, profile.AttrSpanName, "4bf92f3577b34da6a3ce929d0e0e4736"
	for _, c := range []struct{ key, value, want string }{
		{key: route, value: "GET /api/v2/line-items/:orderId?"},
		{key: route, value: "GET /shops/[shop]/[...rest]"},
		{key: route, value: "GET /.well-known/security.txt"},
		{key: route, value: "POST /s3/SAML2/*"},
		{key: route, value: "POST /hook/123456:AAHdqTcvCH1vGW/send", want: "POST /hook/(hidden)/send"},
		{key: route, value: "POST /hook/hunter2secret", want: "POST /hook/(hidden)"},
		{key: span, value: "GET"},
		{key: span, value: "step 1"},
		{key: span, value: "load order"},
		{key: span, value: "load order 1", want: "load order *"},
		{key: span, value: "load alice@example.com", want: "load *"},
		{key: profile.AttrTraceID, value: id},
	} {
		b := newProfile()
		b.Source(profile.Source{URL: filepath.Join(t.TempDir(), "a.js"), Origin: profile.OriginStatic, Text: "span(`load ${order}`, 'step 1'); post('/SAML2')"})
		set := b.AttrSet(profile.Attr{Key: c.key, Value: c.value})
		if c.want == "" {
			c.want = c.value
		}
		got := share.Profile(b.Profile).AttrSets[set][0].Value
		if regexp.MustCompile(`\(hidden \w{4}\)`).ReplaceAllString(got, "(hidden)") != c.want {
			t.Errorf("%q became %q, want %q", c.value, got, c.want)
		}
	}
}
