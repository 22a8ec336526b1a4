package generated

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
)

// Certificate is what templates get from genCA and its relatives.
type Certificate struct {
	Cert, Key string
}

// subject is what a certificate is asked to say.
type subject struct {
	name     string
	ips, dns []any
	issuer   *Certificate
	key      string
}

func (p *Pass) certificateFuncs() map[string]any {
	return map[string]any{
		"buildCustomCert": p.buildCustomCert,
		"genCA": func(name string, days int) (Certificate, error) {
			return p.certificate("genCA", subject{name: name}, name, days)
		},
		"genCAWithKey": func(name string, days int, key string) (Certificate, error) {
			return p.certificate("genCAWithKey", subject{name: name, key: key}, name, days, key)
		},
		"genSelfSignedCert": func(name string, ips, dns []any, days int) (Certificate, error) {
			return p.certificate("genSelfSignedCert", subject{name: name, ips: ips, dns: dns}, name, ips, dns, days)
		},
		"genSelfSignedCertWithKey": func(name string, ips, dns []any, days int, key string) (Certificate, error) {
			return p.certificate("genSelfSignedCertWithKey", subject{name: name, ips: ips, dns: dns, key: key}, name, ips, dns, days, key)
		},
		"genSignedCert": func(name string, ips, dns []any, days int, ca Certificate) (Certificate, error) {
			return p.certificate("genSignedCert", subject{name, ips, dns, &ca, ""}, name, ips, dns, days, ca)
		},
		"genSignedCertWithKey": func(name string, ips, dns []any, days int, ca Certificate, key string) (Certificate, error) {
			return p.certificate("genSignedCertWithKey", subject{name, ips, dns, &ca, key}, name, ips, dns, days, ca, key)
		},
	}
}

func (p *Pass) buildCustomCert(cert, key string) (Certificate, error) {
	built, err := callSprig("buildCustomCert", cert, key)
	if err != nil && (p.Disguise != nil || p.Markers) {
		// Decoys and markers are not certificates.
		return Certificate{Cert: decoded(cert), Key: decoded(key)}, nil
	}
	return built, err
}

func decoded(text string) string {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(plain)
	}
	return text
}

func (p *Pass) certificate(function string, want subject, args ...any) (Certificate, error) {
	fits := func(v Value) bool { return want.metBy(v, strings.HasPrefix(function, "genCA")) }
	v, err := p.generate(request{function: function, args: args, fits: fits, make: func() (Value, error) {
		made, err := callSprig(function, args...)
		if err != nil && want.issuer != nil {
			p.dropIssuer(*want.issuer)
		}
		return Value{Value: made.Cert, Key: made.Key}, err
	}})
	return Certificate{Cert: v.Value, Key: v.Key}, err
}

// dropIssuer forgets an authority that was read back without its key, now that
// it has to sign.
func (p *Pass) dropIssuer(issuer Certificate) {
	for id, v := range p.Store {
		if v.Value == issuer.Cert && !v.matchesKey() {
			delete(p.Store, id)
			p.Again = true
		}
	}
}

// callSprig goes through reflection because Sprig's certificate type is private.
func callSprig(name string, args ...any) (Certificate, error) {
	function := reflect.ValueOf(sprigFuncs()[name])
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		in[i] = reflect.ValueOf(arg).Convert(function.Type().In(i))
	}
	out := function.Call(in)
	err, _ := out[1].Interface().(error)
	return out[0].Convert(reflect.TypeFor[Certificate]()).Interface().(Certificate), err
}

func (v Value) matchesKey() bool {
	_, err := tls.X509KeyPair([]byte(v.Value), []byte(v.Key))
	return err == nil
}

// Certificate returns the value as a certificate, or nil if it is none.
func (v Value) Certificate() *x509.Certificate {
	block, _ := pem.Decode([]byte(v.Value))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// metBy reports whether a certificate says what is asked for. An authority may
// come without its key, which charts seldom store.
func (s subject) metBy(v Value, authority bool) bool {
	have := v.Certificate()
	if have == nil || s.key != "" && !(Value{Value: v.Value, Key: s.key}).matchesKey() {
		return false
	}
	if authority {
		return have.IsCA
	}
	if s.issuer != nil {
		issuer := Value{Value: s.issuer.Cert}.Certificate()
		if issuer == nil || have.CheckSignatureFrom(issuer) != nil {
			return false
		}
	}
	for _, name := range s.dns {
		if !slices.Contains(have.DNSNames, fmt.Sprint(name)) {
			return false
		}
	}
	for _, ip := range s.ips {
		if !slices.ContainsFunc(have.IPAddresses, net.ParseIP(fmt.Sprint(ip)).Equal) {
			return false
		}
	}
	return have.Subject.CommonName == s.name && v.matchesKey()
}
