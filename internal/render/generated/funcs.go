package generated

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
)

// Limits that keep the store inside a Secret.
const (
	MaxValues = 2000
	MaxLength = 64 << 10
)

// Sprig's strings, keys and salts come from crypto/rand; its randInt and
// shuffle do not, and are not used.
var sprigFuncs = sync.OnceValue(sprig.GenericFuncMap)

// Funcs returns the replacements for Helm's functions. site says where the
// current call is.
func (p *Pass) Funcs(site func() gotpl.Site) map[string]any {
	p.site = site
	base := sprigFuncs()
	funcs := map[string]any{
		"randInt":    p.randInt,
		"shuffle":    p.shuffle,
		"bcrypt":     p.bcrypt,
		"encryptAES": p.encryptAES,
		"uuidv4": func() (string, error) {
			return p.text(request{function: "uuidv4"}, func() (string, error) { return base["uuidv4"].(func() string)(), nil })
		},
		"htpasswd": func(user, password string) (string, error) {
			if strings.Contains(user, ":") {
				return "", errors.New("the user name holds a colon")
			}
			hash, err := p.hash("htpasswd", user, password)
			return user + ":" + hash, err
		},
		"genPrivateKey": func(kind string) (string, error) {
			return p.text(request{function: "genPrivateKey", shape: kind}, func() (string, error) {
				return base["genPrivateKey"].(func(string) string)(kind), nil
			})
		},
	}
	for _, name := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"} {
		funcs[name] = func(length int) (string, error) {
			if length > MaxLength {
				return "", fmt.Errorf("the length is over the limit of %d", MaxLength)
			}
			return p.text(request{function: name, shape: strconv.Itoa(length)}, func() (string, error) {
				if generate, ok := base[name].(func(int) string); ok {
					return generate(length), nil
				}
				return base[name].(func(int) (string, error))(length)
			})
		}
	}
	maps.Copy(funcs, p.clockFuncs())
	maps.Copy(funcs, p.certificateFuncs())
	return funcs
}

func (p *Pass) text(call request, generate func() (string, error)) (string, error) {
	call.make = func() (Value, error) {
		value, err := generate()
		return Value{Value: value}, err
	}
	d, err := p.generate(call)
	return d.Value, err
}

func below(limit int) int {
	n, _ := rand.Int(rand.Reader, big.NewInt(int64(limit))) // crypto/rand does not fail.
	return int(n.Int64())
}

func (p *Pass) randInt(low, high int) (int, error) {
	if high-low <= 0 {
		return 0, errors.New("the range is empty")
	}
	text, err := p.text(request{function: "randInt", shape: fmt.Sprint(low, high), other: func(d Value) Value {
		n, _ := strconv.Atoi(d.Value)
		// Half the range away and odd, so that quotients and remainders move too.
		return Value{Value: strconv.Itoa(low + (max(n-low, 0)+((high-low)/2|1))%(high-low))}
	}}, func() (string, error) { return strconv.Itoa(low + below(high-low)), nil })
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

func (p *Pass) shuffle(text string) (string, error) {
	return p.text(request{function: "shuffle", args: []any{text}}, func() (string, error) {
		runes := []rune(text)
		for i := len(runes) - 1; i > 0; i-- {
			j := below(i + 1)
			runes[i], runes[j] = runes[j], runes[i]
		}
		return string(runes), nil
	})
}

func (p *Pass) bcrypt(password string) (string, error) { return p.hash("bcrypt", "", password) }

func (p *Pass) hash(function, user, password string) (string, error) {
	fits := func(d Value) bool { return bcrypt.CompareHashAndPassword([]byte(d.Value), []byte(password)) == nil }
	return p.text(request{function: function, shape: user, args: []any{password}, fits: fits}, func() (string, error) {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
		return string(hash), err
	})
}

func (p *Pass) encryptAES(password, plain string) (string, error) {
	type cipher = func(string, string) (string, error)
	fits := func(d Value) bool {
		defer func() { _ = recover() }() // Sprig panics on what it did not encrypt.
		text, err := sprigFuncs()["decryptAES"].(cipher)(password, d.Value)
		return err == nil && text == plain
	}
	return p.text(request{function: "encryptAES", args: []any{password, plain}, fits: fits}, func() (string, error) {
		return sprigFuncs()["encryptAES"].(cipher)(password, plain)
	})
}

// now is one instant for the whole release.
func (p *Pass) now() time.Time {
	d, _ := p.generateAs("now", request{
		function: "now",
		make:     func() (Value, error) { return Value{Value: time.Now().UTC().Format(time.RFC3339Nano)}, nil },
		other: func(d Value) Value {
			// Every part of a date differs, whichever of them a template prints.
			then, _ := time.Parse(time.RFC3339Nano, d.Value)
			other := time.Date(then.Year()+1, then.Month()%12+1, then.Day()%27+1, (then.Hour()+13)%24,
				(then.Minute()+11)%60, (then.Second()+11)%60, (then.Nanosecond()+111111111)%1e9, time.UTC)
			return Value{Value: other.Format(time.RFC3339Nano)}
		},
	})
	instant, _ := time.Parse(time.RFC3339Nano, d.Value)
	return instant
}

// instant reads a date as Sprig does, for which anything else means now.
func (p *Pass) instant(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case *time.Time:
		return *date
	case int64:
		return time.Unix(date, 0)
	case int32:
		return time.Unix(int64(date), 0)
	case int:
		return time.Unix(int64(date), 0)
	}
	return p.now()
}

// clockFuncs also read the local zone as UTC: plan and apply may run on
// different machines.
func (p *Pass) clockFuncs() map[string]any {
	inZone := func(layout string, date any, zone string) string {
		location, err := time.LoadLocation(zone)
		if err != nil || zone == "Local" {
			location = time.UTC
		}
		return p.instant(date).In(location).Format(layout)
	}
	return map[string]any{
		"now":            p.now,
		"ago":            func(date any) string { return p.now().Sub(p.instant(date)).Round(time.Second).String() },
		"date":           func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"htmlDate":       func(date any) string { return inZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(time.DateOnly, date, zone) },
		"mustToDate":     time.Parse,
		"toDate": func(layout, text string) time.Time {
			date, _ := time.Parse(layout, text)
			return date
		},
		"durationRound": func(duration any) string {
			if since, ok := duration.(time.Time); ok {
				duration = int64(p.now().Sub(since))
			}
			return sprigFuncs()["durationRound"].(func(any) string)(duration)
		},
	}
}
