/*
 * term.h
 *		The nodes of a compiled expression.
 *
 * A term evaluates a selection of rows and leaves each result at its row's
 * position.  A term that reads no column is a "scalar": it is evaluated for
 * row 0 alone, once per batch, and only if some row needs it.  Its row mask is
 * zero, so that values[row & row_mask] reads either kind of term.
 *
 * Numerics pass between terms unboxed or wide where they fit (see decimal.h).
 *
 * An evaluation can be halted.  Every term then returns at once, and results
 * are garbage, so a term checks for a halt before it reads those of another.
 */
#ifndef SKEWJOIN_EXPR_TERM_H
#define SKEWJOIN_EXPR_TERM_H

#include "batch/arena.h"
#include "batch/backoff.h"
#include "batch/expr.h"
#include "batch/selection.h"

/* Each level takes kilobytes of stack and of buffers, so PostgreSQL runs what lies deeper. */
#define MAX_TERM_DEPTH 48

typedef struct Term Term;

typedef void (*TermEvaluate)(Term *term, const RowIndex *rows, int nrows);

/* Writes the rows for which the term is true to "passed", which may be "rows". */
typedef int (*TermSelect)(Term *term, const RowIndex *rows, int nrows, RowIndex *passed);

struct Term
{
	BatchExpr *owner;
	TermEvaluate evaluate;
	TermSelect select; /* optional */
	Term **args;
	int nargs;
	Oid type_id;
	ColumnType type;
	bool may_be_unboxed;
	uint32 row_mask;

	Vector result; /* of the latest evaluation */

	/* Room for results: allocated on first use, or the two fields below for a scalar */
	Datum *values;
	bool *nulls;
	Datum scalar_value;
	bool scalar_is_null;

	/* For calls */
	FunctionCallInfo call;
	const struct Kernel *kernel;
	Backoff repeat_search;

	/* Each kind of term, or kernel, gives these its own meaning. */
	int variant;
	void *state;
};

typedef enum Halt
{
	HALT_NONE,
	HALT_UNSAFE, /* batch_expr_try met something that might raise an error */
	HALT_TOO_BIG /* the values computed take too much memory; fewer rows must be tried */
} Halt;

struct BatchExpr
{
	Term *root;
	Term *decimal_root; /* the same, but unboxing a stored numeric */
	EState *estate;
	MemoryContext context;
	ExprContext *econtext; /* created on first use; its memory is reset after every row */
	int slice_rows;		   /* how many rows to evaluate at a time */

	/* Of the current slice */
	const Batch *batch;
	bool is_trying;
	Halt halt;
	Arena computed; /* the by-reference values that terms make */
	Size computed_size;
	Size computed_limit;

	/* Results that had to be converted, or gathered from several slices */
	VectorBuffer *output;
	Arena output_values;
};

/* What the terms under construction belong to, and may refer to. */
typedef struct Scope
{
	BatchExpr *owner;
	Term *case_value; /* what a CaseTestExpr stands for */
	int depth;
} Scope;

/* term.c */
extern Term *term_create(BatchExpr *owner, Oid type, List *args, TermEvaluate evaluate);
extern Term *column_term(BatchExpr *owner, const Var *var);
extern Term *constant_term(BatchExpr *owner, Oid type, Datum value, bool is_null);
extern Term *alias_term(Term *original);
extern void constant_set(Term *constant, Datum value, bool is_null);
extern bool term_is_constant(const Term *term);
extern bool term_is_leaf(const Term *term);

extern bool term_evaluate(Term *term, const RowIndex *rows, int nrows);
extern bool term_evaluate_args(Term *term, const RowIndex *rows, int nrows);
extern int term_select(Term *term, const RowIndex *rows, int nrows, RowIndex *passed);
extern void term_evaluate_by_selecting(Term *term, const RowIndex *rows, int nrows);

extern Datum *term_begin_result(Term *term);
extern bool *term_result_nulls(Term *term);
extern void term_fill(Term *term, Datum value, const RowIndex *rows, int nrows);
extern int term_select_nulls(const Term *term, bool wanted, const RowIndex *rows, int nrows,
							 RowIndex *passed);
extern int term_skip_nulls(const Term *term, const RowIndex **rows, int nrows, RowIndex *room);
extern int rows_except(const RowIndex *rows, int nrows, const RowIndex *removed, int nremoved,
					   RowIndex *rest);

extern void *term_alloc_value(Term *term, Size size);
extern MemoryContext term_enter_row(Term *term);
extern Datum term_leave_row(Term *term, MemoryContext outer, int row, Datum value, bool is_null);

/* Compilers.  Those for one kind of node return NULL to leave it to fallback_term. */
extern Term *term_compile(Scope scope, Expr *expr);
extern List *term_compile_list(Scope scope, List *exprs);
extern Term *call_term(BatchExpr *owner, Expr *source, Oid function, Oid collation, Oid type,
					   List *args);
extern Term *operator_term(Scope scope, OpExpr *expr);
extern Term *fallback_term(Scope scope, Expr *expr);
extern Term *bool_term(Scope scope, BoolExprType kind, List *args);
extern Term *null_test_term(Scope scope, NullTest *test);
extern Term *boolean_test_term(Scope scope, BooleanTest *test);
extern Term *distinct_term(Scope scope, DistinctExpr *distinct);
extern Term *case_term(Scope scope, CaseExpr *expr);
extern Term *coalesce_term(Scope scope, CoalesceExpr *expr);
extern Term *nullif_term(Scope scope, NullIfExpr *expr);
extern Term *min_max_term(Scope scope, MinMaxExpr *expr);
extern Term *in_list_term(Scope scope, ScalarArrayOpExpr *expr);
extern Term *subplan_term(Scope scope, SubPlan *subplan);

/* subplan.c */
extern bool subplan_is_supported(const SubPlan *subplan, const PlannedStmt *statement);

/* numeric.c */
extern Term *unboxing_term(Term *stored);
extern Term *term_as_stored(Term *term);

/* repeats.c */
extern void compute_without_repeats(Term *term, const RowIndex *rows, int nrows,
									TermEvaluate compute);

/* logic.c */
extern int logic_absorb(Term *term, const Term *operand, bool decisive, const RowIndex *rows,
						int nrows, RowIndex *undecided);

static inline bool
term_is_scalar(const Term *term)
{
	return term->row_mask == 0;
}

static inline bool
term_halted(const Term *term)
{
	return term->owner->halt != HALT_NONE;
}

static inline Datum
term_value(const Term *term, int row)
{
	return term->result.values[row & term->row_mask];
}

static inline bool
term_is_null(const Term *term, int row)
{
	return vector_is_null(term->result, (int) (row & term->row_mask));
}

#endif /* SKEWJOIN_EXPR_TERM_H */
