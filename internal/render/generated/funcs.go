package generated

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"
)

// maxLength keeps a random text small enough for the record.
const maxLength = 64 << 10

// Sprig's strings, keys and salts come from crypto/rand; its randInt and
// shuffle do not, and are not used.
var sprigFuncs = sync.OnceValue(sprig.GenericFuncMap)

// Funcs returns the replacements for Sprig's functions that give another result each time.
func (p *Pass) Funcs() map[string]any {
	base := sprigFuncs()
	funcs := map[string]any{
		"now":        p.now,
		"ago":        p.ago,
		"randInt":    p.randInt,
		"shuffle":    p.shuffle,
		"bcrypt":     p.bcrypt,
		"encryptAES": p.encryptAES,
		"uuidv4": func() (string, error) {
			return p.text(request{function: "uuidv4", marker: markerSource.uuid}, func() (string, error) {
				return base["uuidv4"].(func() string)(), nil
			})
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
			if length > maxLength {
				return "", fmt.Errorf("the length is over the limit of %d", maxLength)
			}
			marker := func(random markerSource) string { return random.randomText(name, length) }
			return p.text(request{function: name, shape: strconv.Itoa(length), marker: marker}, func() (string, error) {
				if generate, ok := base[name].(func(int) string); ok {
					return generate(length), nil
				}
				return base[name].(func(int) (string, error))(length)
			})
		}
	}
	maps.Copy(funcs, p.certificateFuncs())
	return funcs
}

func (p *Pass) text(call request, generate func() (string, error)) (string, error) {
	call.make = func() (Value, error) {
		value, err := generate()
		return Value{Value: value}, err
	}
	v, err := p.generate(call)
	return v.Value, err
}

func below(limit int) int {
	n, _ := rand.Int(rand.Reader, big.NewInt(int64(limit))) // crypto/rand does not fail.
	return int(n.Int64())
}

func (p *Pass) randInt(low, high int) (int, error) {
	if high-low <= 0 {
		return 0, errors.New("the range is empty")
	}
	text, err := p.text(request{
		function: "randInt",
		shape:    fmt.Sprint(low, high),
		marker:   func(random markerSource) string { return strconv.Itoa(low + random.IntN(high-low)) },
		other: func(v Value) Value {
			n, _ := strconv.Atoi(v.Value)
			// Half the range away and odd, so that quotients and remainders change too.
			return Value{Value: strconv.Itoa(low + (max(n-low, 0)+((high-low)/2|1))%(high-low))}
		},
	}, func() (string, error) { return strconv.Itoa(low + below(high-low)), nil })
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

func (p *Pass) shuffle(text string) (string, error) {
	sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	fits := func(v Value) bool { return slices.Equal(sorted(v.Value), sorted(text)) }
	return p.text(request{function: "shuffle", args: []any{text}, fits: fits}, func() (string, error) {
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
	fits := func(v Value) bool { return bcrypt.CompareHashAndPassword([]byte(v.Value), []byte(password)) == nil }
	return p.text(request{function: function, shape: user, args: []any{password}, fits: fits}, func() (string, error) {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
		return string(hash), err
	})
}

func (p *Pass) encryptAES(password, plain string) (string, error) {
	type cipher = func(string, string) (string, error)
	fits := func(v Value) bool {
		defer func() { _ = recover() }() // Sprig panics on what it did not encrypt.
		text, err := sprigFuncs()["decryptAES"].(cipher)(password, v.Value)
		return err == nil && text == plain
	}
	return p.text(request{function: "encryptAES", args: []any{password, plain}, fits: fits}, func() (string, error) {
		return sprigFuncs()["encryptAES"].(cipher)(password, plain)
	})
}
