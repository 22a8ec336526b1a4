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
	if err != nil && p.Disguise != nil {
		// A trial is fed decoys, which are no certificates.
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
	fits := func(d Value) bool { return want.metBy(d, strings.HasPrefix(function, "genCA")) }
	d, err := p.generate(request{function: function, args: args, fits: fits, make: func() (Value, error) {
		made, err := callSprig(function, args...)
		if err != nil && want.issuer != nil {
			p.dropIssuer(*want.issuer)
		}
		return Value{Value: made.Cert, Key: made.Key}, err
	}})
	return Certificate{Cert: d.Value, Key: d.Key}, err
}

// dropIssuer forgets an authority that was adopted without its key, now that
// it has to sign.
func (p *Pass) dropIssuer(issuer Certificate) {
	for id, d := range p.Store {
		if d.Value == issuer.Cert && !d.paired() {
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

func (d Value) paired() bool {
	_, err := tls.X509KeyPair([]byte(d.Value), []byte(d.Key))
	return err == nil
}

// Certificate returns the draw as a certificate, or nil if it is none.
func (d Value) Certificate() *x509.Certificate {
	block, _ := pem.Decode([]byte(d.Value))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// metBy lets an authority come without its key, which charts seldom store.
func (s subject) metBy(d Value, authority bool) bool {
	have := d.Certificate()
	if have == nil || s.key != "" && !(Value{Value: d.Value, Key: s.key}).paired() {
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
	return have.Subject.CommonName == s.name && d.paired()
}
