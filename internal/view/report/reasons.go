package report

import "strings"

const (
	loopExplanation = "The code was optimized and failed at the same place again and again, paying for each compilation."
	lazyExplanation = "Something that the code took as fixed, such as a prototype, a global or a field's type, changed while it was on the stack."
	noFeedback      = "Insufficient type feedback"
)

// reasons explains V8's reasons by how they start. The first match counts.
var reasons = []struct {
	prefixes    []string
	explanation string
}{
	{[]string{noFeedback}, "This code had never run when its function was optimized; that is normal while a program warms up."},
	{[]string{"wrong map", "missing map", "wrong handler"}, "An object had a shape that this place had not seen; create such objects with the same properties in the same order."},
	{[]string{"deprecated map", "instance migration failed", "dependent map was deprecated", "dependent field representation", "dependent field type changed"},
		"A property changed its type, as from integer to fraction or object; give it a value of its final type from the start."},
	{[]string{"map changed during operation"}, "A callback changed the shape or the element type of the array that was being walked."},
	{[]string{"wrong call target", "wrong feedback cell"}, "This call had always reached one function, and now reached another."},
	{[]string{"wrong name", "unexpected name in keyed access"}, "An access such as o[key] had always used one key, and now used another; a Map suits keys that vary."},
	{[]string{"wrong instance type"}, "A value was of another built-in type than before, such as a string that is not interned or an object that is no array."},
	{[]string{"wrong enum indices", "no cache"}, "A for-in loop met an object whose keys are not cached, such as one with elements or deleted properties."},
	{[]string{"wrong value", "value mismatch"}, "A value that had always been the same was now another."},
	{[]string{"not a Smi", "not int32", "not unsigned int32", "not AdditiveSafeInteger"}, "A value had always been a small integer, and now was a fraction, a large number or no number."},
	{[]string{"Smi"}, "A value had always been an object or a string, and now was a small integer."},
	{[]string{"not a heap number", "not a Number"}, "A value had always been a number, and now was something else, often undefined or a string."},
	{[]string{"not a String", "not a string", "not a sequential one-byte String"}, "A value had always been one sort of string, and now was not."},
	{[]string{"not a Symbol"}, "A value had always been a symbol, and now was not."},
	{[]string{"not a BigInt", "BigInt too big"}, "A value had always been a BigInt, or one that fits 64 bits, and now was not."},
	{[]string{"not a JavaScript object", "not a detectable receiver"}, "A value had always been an object, and now was a primitive."},
	{[]string{"not an array index"}, "An index was negative, fractional or no number."},
	{[]string{"out of bounds"}, "An index lay past the end of an array or string for the first time; check the length first."},
	{[]string{"hole"}, "An element of an array was missing; avoid new Array(n) without fill, and delete on elements."},
	{[]string{"overflow"}, "Integer arithmetic left the range of 32 bits; use | 0 or Math.imul where wrapping is meant."},
	{[]string{"lost precision", "NaN"}, "A result had always been an integer, and now was a fraction or NaN."},
	{[]string{"minus zero"}, "Integer arithmetic gave -0, which only a floating-point number can hold."},
	{[]string{"division by zero"}, "An integer was divided by zero, which gives Infinity or NaN."},
	{[]string{"failed to grow elements store", "length is greater than the maximum"}, "An array was written far past its end, or grew too large for fast elements."},
	{[]string{"the array length changed", "copy-on-write array"}, "An array changed while code that relied on its length or elements was running."},
	{[]string{"no initial element"}, "reduce was called on an empty array without an initial value."},
	{[]string{"array buffer was detached"}, "A typed array's buffer was transferred, or WebAssembly's memory grew."},
	{[]string{"Storing to a constant field", "const tracking let", "dependent field type constness", "dependent property cell", "dependent script context slot", "dependent context cell"},
		"A field or variable that had been assigned only once was assigned again."},
	{[]string{"First use of catch block", "exception with omitted catch handler"}, "An exception reached a catch block that had never run."},
	{[]string{"dependent prototype chain", "dependent initial map"}, "A prototype changed after the code was optimized; finish setting up classes before using them."},
	{[]string{"dependent allocation site"}, "V8 changed its mind about the element type or the lifetime of what a literal creates."},
	{[]string{"embedded weak objects cleared"}, "An object or a shape that the code was specialized for was collected."},
	{[]string{"%_DeoptimizeNow", "for testing", "JS debugger attached"}, "A test or a debugger asked for it."},
}

// ExplainDeopt returns a sentence on a reason, or none, and what to list it under.
func ExplainDeopt(reason, kind string) (label, sentence string) {
	for _, r := range reasons {
		for _, prefix := range r.prefixes {
			if prefix == noFeedback && strings.HasPrefix(reason, prefix) {
				return prefix, r.explanation
			} else if strings.HasPrefix(reason, prefix) {
				return reason, r.explanation
			}
		}
	}
	return "lazy deoptimization", when(kind == "lazy", lazyExplanation)
}
