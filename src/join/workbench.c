/*
 * workbench.c
 *		What one participant joins with, whether it is streaming or running tasks.
 */
#include "postgres.h"

#include "join/workbench.h"

void
workbench_init(Workbench *bench, const JoinProgram *program, Team *team, JoinReport *report)
{
	const JoinSpec *spec = program->spec;

	bench->spec = spec;
	bench->team = team;
	bench->budget = join_budget(spec);
	bench->report = report;
	for (int side = PROBE; side <= BUILD; side++)
	{
		bench->hashers[side] = key_hasher_create(spec->operators, spec->collations,
												 side == PROBE ? KEY_FOR_PROBE : KEY_FOR_BUILD);
		bench->readers[side] = store_reader_create(spec->inputs[side].ncolumns);
	}
	bench->prober = prober_create(program, bench->hashers);
	team->block_quota = bench->budget.blocks;
	team->dictionary_quota = bench->budget.dictionaries;
}

void
workbench_unload(Workbench *bench)
{
	if (!bench->is_loaded)
		return;
	team_measure_memory(bench->team);
	probe_leave_table(bench->prober);
	bench->is_loaded = false;
}

static void
load(Workbench *bench, const StoreRange *ranges, int nranges, TableExtent extent)
{
	workbench_unload(bench);
	table_load(bench->prober->table, bench->readers[BUILD], ranges, nranges, extent,
			   bench->budget.task_table);
	probe_enter_table(bench->prober);
	team_measure_memory(bench->team);
	bench->is_loaded = true;
}

void
workbench_load(Workbench *bench, Store *store, StoreRange range, int outputs)
{
	const StoreRange *loaded = &bench->loaded.ranges[BUILD];

	if (bench->is_loaded && bench->loaded.kind == TASK_JOIN && bench->loaded.outputs == outputs &&
		loaded->chain == range.chain && loaded->block == range.block &&
		loaded->skip == range.skip && loaded->nrows == range.nrows)
		return;
	load(bench, &range, 1, range_extent(store, range));
	bench->loaded = (Task){.kind = TASK_JOIN, .outputs = outputs, .ranges[BUILD] = range};
}

void
workbench_load_resident(Workbench *bench)
{
	const ResidentRows *resident = &bench->resident;

	if (bench->is_loaded && bench->loaded.kind == TASK_RESIDENT)
		return;
	load(bench, resident->ranges, resident->nranges, resident->extent);
	bench->loaded.kind = TASK_RESIDENT;
}

void
workbench_share_marks(Workbench *bench, TeamRef marks)
{
	bool *restrict shared = ((SharedMarks *) team_address(bench->team, marks))->marks;
	const bool *restrict own = bench->prober->marks;
	Size nrows = bench->prober->table->nrows;

	team_lock(bench->team);
	for (Size row = 1; row <= nrows; row++)
		shared[row] |= own[row];
	team_unlock(bench->team);
}

TaskCutter
workbench_cutter(const Workbench *bench, Team *team)
{
	const JoinSpec *spec = bench->spec;
	bool needs_pairs = spec->condition != NIL || (spec->outputs & OUTPUT_PAIRS) != 0;

	return (TaskCutter){.team = team,
						.spec = spec,
						.table = bench->prober->table,
						.budget = &bench->budget,
						.makes_no_pairs = !needs_pairs || bench->prober->reducer != NULL,
						.reshuffle_limit = PG_INT64_MAX};
}
