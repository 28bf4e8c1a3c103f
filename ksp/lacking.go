package ksp

import (
	"strings"

	"github.com/tandem-linalg/tandem/internal/table"
)

// lacking lists PETSc's methods that Tandem does not have.
func lacking() (lacks []table.Lack) {
	for _, family := range [...][2]string{
		{"groppcg pipecgrr pipelcg pipeprcg pipecg2", TypePipeCG},
		{"nash stcg gltr qcg", TypeCG},
		{"pipefcg", TypeFCG},
		{"pipecr", TypeCR},
		{"symmlq", TypeMINRES},
		{"dgmres pgmres agmres tsirm hpddm", TypeLGMRES},
		{"pipefgmres", TypeFGMRES},
		{"pipegcr lcd", TypeGCR},
		{"ibcgs fbcgs fbcgsr pipebcgs qmrcgs", TypeBiCGStab},
		{"tcqmr", TypeTFQMR},
		{"cgne cgls", TypeLSQR},
		{"fetidp python", TypeGMRES},
	} {
		for name := range strings.FieldsSeq(family[0]) {
			lacks = append(lacks, table.Lack{Name: name, Feature: "the method " + name + "; try -ksp_type " + family[1]})
		}
	}
	return lacks
}
