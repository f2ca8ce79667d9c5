package promises

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

const (
	mapType heap.Type = 200 + iota
	oddballType
	promiseType
	capabilityType
	reactionType
	jobType
	thenableJobType
	asyncFunctionType
	asyncGeneratorType
	requestType
	awaitContextType
	contextType
	sharedType
	functionType
	lastType

	base, objectSize = 1 << 20, 96
)

// world is a heap in which every object has the same size.
type world struct {
	Layout
	bytes                      []byte
	maps                       map[heap.Type]heap.Value
	undefined, yes, own, given heap.Value
}

func (w *world) ReadAt(p []byte, at uint64) int {
	if at < base || at-base > uint64(len(w.bytes))+4096 {
		return 0
	}
	clear(p)
	copy(p, w.bytes[min(at-base, uint64(len(w.bytes))):])
	return len(p)
}

func smi(n int32) heap.Value { return heap.Value(n) << 32 }

type fields = map[uint64]heap.Value

func (w *world) set(o heap.Value, offset uint64, v heap.Value) {
	binary.LittleEndian.PutUint64(w.bytes[o.Address()-base+offset:], uint64(v))
}

func (w *world) get(o heap.Value, offset uint64) heap.Value {
	return heap.Value(binary.LittleEndian.Uint64(w.bytes[o.Address()-base+offset:]))
}

func (w *world) object(t heap.Type, values fields) heap.Value {
	o := heap.Value(base + len(w.bytes) + 1)
	w.bytes = append(w.bytes, make([]byte, objectSize)...)
	w.set(o, 0, w.maps[t])
	for offset, v := range values {
		w.set(o, offset, v)
	}
	return o
}

func newWorld(dataFirst bool) *world {
	w := &world{maps: map[heap.Type]heap.Value{mapType: base + 1}, Layout: Layout{
		Promise: promiseType, Capability: capabilityType, Reaction: reactionType, FulfilJob: jobType, RejectJob: heap.Absent, ThenableJob: thenableJobType,
		AsyncFunction: asyncFunctionType, AsyncGenerator: asyncGeneratorType, Request: requestType, AwaitContext: awaitContextType, Function: functionType,
		FunctionShared: 24, FunctionContext: 32, SharedScript: 32, OddballKind: 40, DataFirst: dataFirst,
	}}
	for t := mapType; t < lastType; t++ {
		w.maps[t] = w.object(mapType, fields{8: smi(int32(t))})
	}
	w.undefined, w.yes = w.object(oddballType, fields{40: smi(4)}), w.object(oddballType, fields{40: smi(1)})
	w.own, w.given = w.object(sharedType, fields{32: w.object(contextType, nil)}), w.object(sharedType, fields{32: w.undefined})
	return w
}

func (w *world) reader() *Reader {
	cache := &target.Cache{}
	cache.Reset(w)
	return New(heap.New(heap.Layout{TaggedSize: 8, MapType: mapType, OddballType: oddballType}, cache), &w.Layout)
}

func (w *world) promise() heap.Value { return w.object(promiseType, nil) }

func (w *world) then(promise, shared, context, derived heap.Value) {
	r := Reader{Layout: &w.Layout}
	w.set(promise, promiseReactions, w.object(reactionType, fields{
		r.shifted(reactionNext): w.get(promise, promiseReactions), r.shifted(promiseField): derived,
		r.shifted(handlerField): w.object(functionType, fields{24: shared, 32: context}),
	}))
}

// await returns a new async function that waits for a promise.
func (w *world) await(promise heap.Value) (generator, own heap.Value) {
	own = w.promise()
	generator = w.object(asyncFunctionType, fields{GeneratorResult: own})
	w.then(promise, w.given, w.object(awaitContextType, fields{firstSlot: generator}), w.undefined)
	return generator, own
}

const linkKinds = 7

// extend makes something wait for a promise. It returns that one's generator, if it has one, and the promise that it settles.
func (w *world) extend(promise heap.Value, kind int) (generator, next heap.Value) {
	next = w.promise()
	builtin := func(length int32, first, second heap.Value) {
		w.then(promise, w.given, w.object(contextType, fields{8: smi(length), firstSlot: first, firstSlot + 8: second}), w.undefined)
	}
	switch kind {
	case 0:
		return w.await(promise)
	case 1:
		generator = w.object(asyncGeneratorType, fields{GeneratorResult: w.object(requestType, fields{requestPromise: next})})
		w.then(promise, w.given, w.object(awaitContextType, fields{firstSlot: generator}), w.undefined)
	case 2: // Promise.all
		builtin(5, smi(2), w.object(capabilityType, fields{capabilityPromise: next}))
	case 3: // Promise.race
		builtin(5, next, w.undefined)
	case 4: // the same in later versions, where the second slot says something else
		builtin(4, next, w.yes)
	case 5: // a callback, whose variables may be any promise
		w.then(promise, w.own, w.object(contextType, fields{8: smi(5), firstSlot: w.promise()}), next)
	case 6: // a clean-up that nobody waits for, and then an await
		w.then(promise, w.own, w.object(contextType, nil), next)
		return w.await(promise)
	}
	return generator, next
}

// scavenge moves an object and leaves the pointers to it, as they are in the middle of a collection.
func (w *world) scavenge(o heap.Value) heap.Value {
	moved := w.object(mapType, nil)
	copy(w.bytes[moved.Address()-base:], w.bytes[o.Address()-base:][:objectSize])
	w.set(o, 0, moved-1)
	return moved
}

func generators(links []Link) (all []heap.Value) {
	for _, link := range links {
		if link.Generator != 0 {
			all = append(all, link.Generator)
		}
	}
	return all
}

func TestEveryAwaiterIsFoundInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Bool().Draw(t, "dataFirst"))
		first := w.promise()
		var want []heap.Value
		promise := first
		for _, kind := range rapid.SliceOfN(rapid.IntRange(0, linkKinds-1), 0, 30).Draw(t, "kinds") {
			var generator heap.Value
			if generator, promise = w.extend(promise, kind); generator == 0 {
				continue
			}
			if rapid.Bool().Draw(t, "moved") {
				generator = w.scavenge(generator)
			}
			want = append(want, generator)
		}
		if links, whole := w.reader().Awaiters(nil, first); !whole || !slices.Equal(generators(links), want) {
			t.Fatalf("got %x, want %x", generators(links), want)
		}
	})
}

func TestAChainEndsWhereNothingWaitsAnyMore(t *testing.T) {
	for name, end := range map[string]func(w *world, promise heap.Value){
		"settled": func(w *world, promise heap.Value) {
			w.await(promise)
			w.set(promise, PromiseFlags, smi(1))
		},
		"resolved with another": func(w *world, promise heap.Value) {
			race := w.promise()
			w.await(race)
			w.then(promise, w.given, w.object(contextType, fields{8: smi(5), firstSlot: race, firstSlot + 8: w.yes}), w.undefined)
		},
		"running": func(w *world, promise heap.Value) {
			generator, _ := w.await(promise)
			w.set(generator, generatorContinuation, smi(-2))
		},
		"a crowd": func(w *world, promise heap.Value) {
			for range 100 {
				w.await(promise)
			}
		},
	} {
		w := newWorld(true)
		first := w.promise()
		generator, own := w.await(first)
		end(w, own)
		if links, whole := w.reader().Awaiters(nil, first); !whole || !slices.Equal(generators(links), []heap.Value{generator}) {
			t.Errorf("%s: %+v", name, links)
		}
	}
}

func TestASharedPromiseLeadsToItsFirstAwaiter(t *testing.T) {
	w := newWorld(true)
	promise := w.promise()
	first, _ := w.await(promise)
	w.await(promise)
	if links, _ := w.reader().Awaiters(nil, promise); len(links) != 1 || links[0].Generator != first || !links[0].Shared {
		t.Errorf("%+v", links)
	}
}

func TestALongChainIsCut(t *testing.T) {
	w := newWorld(true)
	first := w.promise()
	for n, promise := 0, first; n < 1000; n++ {
		_, promise = w.await(promise)
	}
	if links, whole := w.reader().Awaiters(nil, first); whole || len(links) == 0 {
		t.Errorf("%d links, whole: %t", len(links), whole)
	}
}

// FuzzAwaiters points the fields of a sound chain at other objects, and at nothing.
func FuzzAwaiters(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{30, 3, 22, 40, 4, 255, 19, 10, 19})
	f.Fuzz(func(t *testing.T, edits []byte) {
		w := newWorld(len(edits)%2 == 0)
		for kind, promise := 0, w.promise(); kind < 2*linkKinds; kind++ {
			_, promise = w.extend(promise, kind%linkKinds)
		}
		w.object(jobType, nil)
		w.object(thenableJobType, nil)
		count := len(w.bytes) / objectSize
		object := func(n int) heap.Value { return heap.Value(base + n*objectSize + 1) }
		for ; len(edits) >= 3; edits = edits[3:] {
			value := object(int(edits[2]))
			if edits[1] >= 128 {
				value = []heap.Value{value - 1, smi(int32(int8(edits[2]))), ^heap.Value(0)}[edits[1]%3]
			}
			w.set(object(int(edits[0])%count), uint64(edits[1])%(objectSize/8)*8, value)
		}
		r := w.reader()
		for n := range count {
			r.Calling(object(n))
			r.HasEnded(object(n))
			for _, promise := range []heap.Value{r.Job(object(n)).Promise, object(n)} {
				links, _ := r.Awaiters(nil, promise)
				all := generators(links)
				for at, generator := range all {
					if !r.IsGenerator(generator) || !r.IsSuspended(generator) || slices.Contains(all[:at], generator) {
						t.Fatalf("the chain of %x is %x", promise, all)
					}
				}
			}
		}
	})
}
