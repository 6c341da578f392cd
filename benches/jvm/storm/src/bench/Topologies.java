package bench;

import org.apache.storm.generated.StormTopology;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentState;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.testing.Split;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** The programs for Storm Trident. */
final class Topologies {
    private final TridentTopology topology = new TridentTopology();
    private final String name;
    private final int workers;

    private Topologies(String name, int workers) {
        this.name = name;
        this.workers = workers;
    }

    /** The name must be new: Trident goes on from the last batch of any spout of that name. */
    static StormTopology of(String name, Job job) {
        var programs = new Topologies(name, job.workers());
        TridentState sums = job.tuned() ? programs.tuned() : switch (job.workload()) {
            case WORD_COUNT -> programs.wordCount();
            case CSV_SUM -> programs.csvSum();
            case WINDOW -> programs.window();
        };
        sums.parallelismHint(job.workers());
        return programs.topology.build();
    }

    private Stream spout(String... fields) {
        return topology.newStream(name, new Parts(fields)).parallelismHint(workers);
    }

    private TridentState wordCount() {
        return spout("line")
                .each(new Fields("line"), new Split(), new Fields("word"))
                .groupBy(new Fields("word"))
                .persistentAggregate(new Sums(), new Count(), new Fields("count"));
    }

    private TridentState csvSum() {
        return spout("line")
                .each(new Fields("line"), new ParseOrder(), new Fields("country", "quantity", "cents"))
                .filter(new Fields("quantity"), new AboveOne())
                .groupBy(new Fields("country"))
                .persistentAggregate(new Sums(), new Fields("cents"), new Sum(), new Fields("total"));
    }

    /** Trident's own windows know no event time, so the window is part of the key. */
    private TridentState window() {
        return spout("time", "key", "value")
                .each(new Fields("time"), new WindowStart(), new Fields("start"))
                .groupBy(new Fields("start", "key"))
                .persistentAggregate(new Sums(), new Fields("value"), new Sum(), new Fields("sum"));
    }

    private TridentState tuned() {
        return spout("worker")
                .each(new Fields("worker"), new SumShare(), new Fields("key", "part"))
                .groupBy(new Fields("key"))
                .persistentAggregate(new Sums(), new Fields("part"), new Sum(), new Fields("sum"));
    }

    private static final class ParseOrder extends BaseFunction {
        @Override
        public void execute(TridentTuple row, TridentCollector out) {
            String[] cells = row.getString(0).split(",");
            out.emit(new Values(cells[2], Integer.parseInt(cells[3]), Long.parseLong(cells[4])));
        }
    }

    private static final class AboveOne extends BaseFilter {
        @Override
        public boolean isKeep(TridentTuple row) {
            return row.getInteger(0) > 1;
        }
    }

    private static final class WindowStart extends BaseFunction {
        @Override
        public void execute(TridentTuple row, TridentCollector out) {
            out.emit(new Values(Workload.windowStart(row.getLong(0))));
        }
    }

    private static final class SumShare extends BaseFunction {
        @Override
        public void execute(TridentTuple row, TridentCollector out) {
            HotLoops.sumShare(Run.current().job, row.getInteger(0), (key, sum) -> out.emit(new Values(key, sum)));
        }
    }
}
