package matio

import (
	"encoding/binary"
	"math"
)

// A PETSc file does not name its scalar type, and its length gives only the size of a value. Eight
// bytes may be float64 or complex64, and sixteen complex128 or quadruple precision. Nearly all files
// are in double precision, so the other reading needs odds of 2^convincing from the values.
const (
	convincing       = 30
	samplesPerObject = 1024
)

// findScalarType sets complex and partSize, by the first object that has values.
func (f *petscFile) findScalarType() (err error) {
	var size, smallest int64
	for _, o := range f.objects {
		if size == 0 {
			size, smallest = o.valueSize, o.valueSize
		}
		if o.valueSize > 0 && o.end() < f.content.Size() { // the last object may have been cut in half
			smallest = min(smallest, o.valueSize)
		}
	}
	odds := 0
	switch {
	case size == 0:
		f.partSize = 8
	case smallest < size: // a complex build has also written real numbers
		f.partSize = smallest
	case size == 8:
		f.partSize = 8
		if odds, err = f.weighValues(size, oddsOfComplex64); odds < convincing && err == nil {
			odds, err = f.weighValues(size, oddsOfNoImaginaryPart)
		}
		if odds >= convincing {
			f.partSize = 4
		}
	case size == 16:
		f.partSize = 8
		if odds, err = f.weighValues(size, oddsOfQuadruple); odds >= convincing {
			f.partSize = 16
		}
	default:
		f.partSize = size
	}
	switch {
	case err != nil:
		return err
	case f.partSize > 8:
		return refuse(ErrUnsupported, 0, "the values have quadruple precision (__float128): save them in double precision")
	}
	f.complex = size > f.partSize
	for _, o := range f.objects {
		if o.entries > 0 && o.valueSize != f.valueSize() && o.valueSize != f.partSize {
			return refuse(ErrMalformed, 0, "entries missing or bytes to spare: the values at byte %d do not have the size of the others", o.valuesAt)
		}
	}
	return nil
}

// weighValues sums weigh over runs of values from all parts of the file, given as their two halves.
// Repeats are no new evidence, and count once.
func (f *petscFile) weighValues(size int64, weigh func(high, low uint64) int) (odds int, err error) {
	const runs, runLength = 8, samplesPerObject / 8
	seen := map[[2]uint64]bool{}
	buffer := make([]byte, runLength*size)
	for _, o := range f.objects {
		for first := int64(0); first < o.entries; first += max(runLength, o.entries/runs) {
			data := buffer[:min(runLength, o.entries-first)*size]
			if _, err := f.content.ReadAt(data, o.valuesAt+first*size); err != nil {
				return 0, readFailure(err, 0)
			}
			for ; len(data) > 0; data = data[size:] {
				high := binary.BigEndian.Uint64(data) &^ (1 << 63)
				low := high & math.MaxUint32
				if size == 16 {
					low = binary.BigEndian.Uint64(data[8:])
				} else {
					high >>= 32
				}
				key := [2]uint64{0, low} // doubles that differ by a power of two or an integer share their tail
				if low == 0 {
					key[0] = high
				}
				if !seen[key] {
					seen[key] = true
					odds += weigh(high, low)
				}
			}
		}
	}
	return odds, nil
}

// oddsOfComplex64 weighs one value, in bits. The low half of a float64 is zero or noise, while an
// imaginary part has a likely exponent.
func oddsOfComplex64(high, low uint64) int {
	exponent := int(low>>23&0xff) - 127
	switch {
	case low&(1<<29-1) == 0: // a short float64, or a widened float32
		return 0
	case exponent < -32 || exponent > 24:
		return -3
	case high&0xffff == 0 && low&0xffff == 0 && -8 <= exponent && exponent <= 8: // two round numbers
		return convincing
	}
	return 1
}

// oddsOfNoImaginaryPart weighs one value as a real number in a complex64. Its float32 uses all its
// bits, which a float64 seldom does just so far, unless it is a whole number.
func oddsOfNoImaginaryPart(high, low uint64) int {
	switch exponent := int(high>>20) - 1023; {
	case low<<33 != 0:
		return -maxObjects * 2 * samplesPerObject
	case high&7 != 0 && (exponent < 10 || exponent > 52):
		return 1
	}
	return 0
}

// oddsOfQuadruple weighs one value, in bits. Quadruple precision has four more bits of exponent,
// so ordinary numbers read as float64 crowd round 2, and 1 reads as 1.9375.
func oddsOfQuadruple(high, low uint64) int {
	const one = 0x3fff << 48
	exponent, imagExponent := int(high>>48)-0x3fff, int(low>>52&0x7ff)-1023
	switch {
	case high == 0 && low == 0:
		return 0
	case high == 0 || exponent < -128 || exponent > 128:
		return -convincing
	case low<<1 != 0 && (imagExponent < -200 || imagExponent > 200): // noise, not an imaginary part
		return 3
	case low != 0:
		return -3
	case high == one:
		return convincing
	case high<<15 == 0 && (exponent < -12 || exponent > 12): // a round float64
		return -convincing / 2
	case high<<15 != 0 && high<<20 == 0 && -8 <= exponent && exponent <= 8: // rounder in quadruple precision
		return convincing / 3
	}
	return 0
}
