/*
 * compat.h
 *		Every difference between PostgreSQL 15, 16, 17 and 18.
 *
 * The rest of the source is written against the newest version.
 */
#ifndef SKEWJOIN_COMPAT_H
#define SKEWJOIN_COMPAT_H

#include "commands/explain.h"
#include "fmgr.h"

#if PG_VERSION_NUM < 150000
#error "skewjoin needs PostgreSQL 15 or later"
#endif
#if SIZEOF_VOID_P != 8 || !defined(HAVE_INT128) || defined(WORDS_BIGENDIAN)
#error "skewjoin needs a 64-bit little-endian platform with 128-bit integers"
#endif

/* Headers and module set-up */

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define SKEWJOIN_MODULE_MAGIC PG_MODULE_MAGIC_EXT(.name = "skewjoin", .version = SKEWJOIN_VERSION)
#else
#define SKEWJOIN_MODULE_MAGIC PG_MODULE_MAGIC
#endif

/* Heap pages and temporary files */

#if PG_VERSION_NUM >= 160000
#define RelationGetLocator(rel) ((rel)->rd_locator)
#define pgstat_tuples_returned(rel) ((rel)->pgstat_info->counts.tuples_returned)
#else
#define RelationGetLocator(rel) ((rel)->rd_node)
#define pgstat_tuples_returned(rel) ((rel)->pgstat_info->t_counts.t_tuples_returned)
#endif

#if PG_VERSION_NUM >= 180000
#define pgstat_count_io_hit(strategy)                                                              \
	pgstat_count_io_op(IOOBJECT_RELATION, IOContextForStrategy(strategy), IOOP_HIT, 1, 0)
#elif PG_VERSION_NUM >= 160000
#define pgstat_count_io_hit(strategy)                                                              \
	pgstat_count_io_op(IOOBJECT_RELATION, IOContextForStrategy(strategy), IOOP_HIT)
#else
#define pgstat_count_io_hit(strategy) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define READ_STREAM_SEQSCAN (READ_STREAM_SEQUENTIAL | READ_STREAM_USE_BATCHING)
#elif PG_VERSION_NUM >= 170000
#define READ_STREAM_SEQSCAN READ_STREAM_SEQUENTIAL
#else
#define READ_STREAM_SEQSCAN 0
#endif

#if PG_VERSION_NUM >= 170000
#include "storage/read_stream.h"
#define TestForOldSnapshot(snapshot, relation, page) ((void) 0)
#else
#include "storage/bufmgr.h"

/* A read stream that does not read ahead. */
typedef struct ReadStream ReadStream;
typedef BlockNumber (*ReadStreamBlockNumberCB)(ReadStream *stream, void *arg, void *buffer_data);

struct ReadStream
{
	BufferAccessStrategy strategy;
	Relation relation;
	ForkNumber fork;
	ReadStreamBlockNumberCB next_block;
	void *arg;
};

static inline ReadStream *
read_stream_begin_relation(int flags, BufferAccessStrategy strategy, Relation relation,
						   ForkNumber fork, ReadStreamBlockNumberCB next_block, void *arg,
						   size_t buffer_data_size)
{
	ReadStream *stream = palloc(sizeof(ReadStream));

	*stream = (ReadStream){strategy, relation, fork, next_block, arg};
	return stream;
}

static inline Buffer
read_stream_next_buffer(ReadStream *stream, void **buffer_data)
{
	BlockNumber block = stream->next_block(stream, stream->arg, NULL);

	if (block == InvalidBlockNumber)
		return InvalidBuffer;
	return ReadBufferExtended(stream->relation, stream->fork, block, RBM_NORMAL, stream->strategy);
}

#define read_stream_end(stream) pfree(stream)
#endif

/* Expressions */

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                                    \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck pg_proc_aclcheck
#endif

#if PG_VERSION_NUM >= 180000
#define collation_sorts_bytewise(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define collation_sorts_bytewise lc_collate_is_c
#endif

/* Aggregates */

/* From 16 the planner drops keys that it knows to be redundant. */
#if PG_VERSION_NUM >= 160000
#define planned_group_clause(root) ((root)->processed_groupClause)
#define planned_distinct_clause(root) ((root)->processed_distinctClause)
#else
#define planned_group_clause(root) ((root)->parse->groupClause)
#define planned_distinct_clause(root) ((root)->parse->distinctClause)
#endif

/* Planner */

#if PG_VERSION_NUM >= 160000
#define adjust_attrs_from_top_parent(root, node, rel)                                              \
	adjust_appendrel_attrs_multilevel(root, node, rel, (rel)->top_parent)
#else
#define adjust_attrs_from_top_parent(root, node, rel)                                              \
	adjust_appendrel_attrs_multilevel(root, node, (rel)->relids, (rel)->top_parent_relids)
#endif

/* Before 18 a disabled node only adds to the cost. */
#if PG_VERSION_NUM >= 180000
#define path_disabled_nodes(path) ((path)->disabled_nodes)
#define path_add_disabled_nodes(path, input) ((path)->disabled_nodes += (input)->disabled_nodes)
#else
#define path_disabled_nodes(path) ((void) (path), 0)
#define path_add_disabled_nodes(path, input) ((void) 0)
#endif

/* From 17 the planner finds pseudoconstant clauses here; before, it offers no join that has one. */
#if PG_VERSION_NUM >= 170000
#define custom_path_set_restrictions(path, clauses) ((path)->custom_restrictinfo = (clauses))
#else
#define custom_path_set_restrictions(path, clauses) ((void) 0)
#endif

/* SQL functions */

#if PG_VERSION_NUM >= 160000
#define setting_named(name) find_option(name, false, false, ERROR)
#else
#include "utils/guc_tables.h"

static inline struct config_generic *
setting_named(const char *name)
{
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
}
#endif

#if PG_VERSION_NUM >= 180000
#define executor_run_to_end(run) ExecutorRun(run, ForwardScanDirection, 0)
#else
#define executor_run_to_end(run) ExecutorRun(run, ForwardScanDirection, 0, true)
#endif

#if PG_VERSION_NUM >= 160000
#define expand_join_aliases(query, node) flatten_join_alias_vars(NULL, query, node)
#define var_forget_outer_joins(var) ((var)->varnullingrels = NULL)
#else
#define expand_join_aliases(query, node) flatten_join_alias_vars(query, node)
#define var_forget_outer_joins(var) ((void) 0)
#endif

/* From 18 the grouping step has a range table entry, as a join does. */
#if PG_VERSION_NUM >= 180000
#define expand_group_exprs(query, node) flatten_group_exprs(NULL, query, node)
#define rte_is_table(rte) ((rte)->rtekind != RTE_JOIN && (rte)->rtekind != RTE_GROUP)
#else
#define expand_group_exprs(query, node) (node)
#define rte_is_table(rte) ((rte)->rtekind != RTE_JOIN)
#endif

#endif /* SKEWJOIN_COMPAT_H */
