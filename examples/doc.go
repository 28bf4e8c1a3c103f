// Package examples holds small simulations, one in each folder. README.md lists them.
package examples
