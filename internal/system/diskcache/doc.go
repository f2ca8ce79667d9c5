// Package diskcache keeps results between runs of jsprof. They are never needed: whatever
// is missing, damaged or not the user's own is worked out again, and no failure is reported.
package diskcache
