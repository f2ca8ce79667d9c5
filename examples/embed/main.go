// Command embed profiles the pricing rules of a shop, which a Go program runs on goja.
//
//	go run ./examples/embed shop.jsprof
//	jsprof view shop.jsprof
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
	"github.com/jsprof/jsprof/profile"
)

const rules = `
function bestDiscount(price) {
  let best = 0;
  for (let coupon = 0; coupon < 20000; coupon++) best = Math.max(best, (price * coupon) % 17);
  return best;
}
function priceOrder(id) {
  performance.mark('order ' + id);
  const price = lookUpPrice(id);
  return price - bestDiscount(price);
}`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed OUTPUT.jsprof")
	}
	result, err := profileOrders(100)
	if err == nil {
		err = save(os.Args[1], result)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Saved %d samples in %s\n", result.Samples.Len(), os.Args[1])
}

func profileOrders(count int) (*profile.Profile, error) {
	// A server would also offer profiles on demand: http.Handle("/debug/jsprof", &profiler).
	var profiler host.Profiler
	vm := goja.New()
	rt, err := gojaprof.Attach(&profiler, vm, host.Options{Name: "pricing"})
	if err != nil {
		return nil, err
	}
	defer rt.Close()

	err = vm.Set("lookUpPrice", func(id int) int {
		defer rt.Push(host.Label{Name: "SELECT price", Category: profile.CategoryStorage}).Pop()
		time.Sleep(3 * time.Millisecond) // the database
		return 100 + id
	})
	if err != nil {
		return nil, err
	}
	if _, err := vm.RunScript("rules.js", rules); err != nil {
		return nil, err
	}
	priceOrder, _ := goja.AssertFunction(vm.Get("priceOrder"))

	session := profiler.Start("orders", host.Sample)
	defer session.End()
	defer rt.Push(host.Label{Name: "POST /checkout", Category: profile.CategoryNetwork}).Pop()
	for id := range count {
		if _, err := priceOrder(goja.Undefined(), vm.ToValue(id)); err != nil {
			return nil, err
		}
	}
	return session.Stop(), nil
}

// save keeps the file private, since it has the text of the scripts.
func save(path string, p *profile.Profile) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(jsprof.Write(file, p), file.Close())
}
