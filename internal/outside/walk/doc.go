// Package walk is the fast stage of the outside sampler. It follows processes and
// their mappings, walks each sampled stack through native and V8 frames, and pins
// every frame to a site before the pointers in it go stale.
package walk
