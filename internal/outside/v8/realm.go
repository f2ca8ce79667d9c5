package v8

// realms numbers an isolate's global objects.
type realms struct {
	// numbers are by the address of Node's ContextifyContext, which unlike the native context never moves.
	numbers map[object]uint32
	count   uint32
	// last is the context that was looked up last, in lastBatch, and lastRealm the answer.
	last      object
	lastBatch uint64
	lastRealm uint32
}

// several reports whether any frame has been seen outside the main realm.
func (r *realms) several() bool { return len(r.numbers) > 0 }

// realmOf returns the realm of a frame's context; ok is false if it has moved on.
func (i *Isolate) realmOf(context object) (realm uint32, ok bool) {
	r := &i.realms
	if context == r.last && i.batch == r.lastBatch {
		return r.lastRealm, true
	}
	m := i.field(i.follow(context), 0)
	if realm, ok = i.current.realms[m]; !ok {
		if t := i.typeOfMap(m); t < i.types.firstContext || t > i.types.lastContext {
			return 0, false
		}
		const contextifySlot = 37
		// Node leaves this slot empty in a thread's main context.
		owner := i.element(i.field(i.field(m, mapNativeContext), i.contextEmbedder), contextifySlot)
		if owner != 0 && !owner.isPointer() {
			const plenty = 1 << 16
			if r.numbers == nil || len(r.numbers) > plenty {
				r.numbers = map[object]uint32{}
			}
			if r.numbers[owner] == 0 {
				r.count++
				r.numbers[owner] = r.count
			}
			realm = r.numbers[owner]
		}
		i.current.realms[m] = realm
	}
	r.last, r.lastBatch, r.lastRealm = context, i.batch, realm
	return realm, true
}
