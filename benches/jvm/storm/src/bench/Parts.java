package bench;

import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** The spout. Each task emits one part of the input in each batch; in a tuned program, only its own number. */
final class Parts implements IBatchSpout {
    static final int MAX_PENDING = 4;
    static final int PATIENCE_SECONDS = 600;

    /** The batches before it are empty. It starts only after one of them has committed, so all tasks are up. */
    private static final int FIRST_BATCH = MAX_PENDING + 1;

    private static volatile CountDownLatch committed;
    private static volatile CountDownLatch closed;

    private final Fields fields;
    private transient Run run;
    private transient int task;

    Parts(String... fields) {
        this.fields = new Fields(fields);
    }

    static void reset(Job job) {
        committed = new CountDownLatch(1);
        closed = new CountDownLatch(job.workers());
    }

    static void awaitCommit() throws Exception {
        await(committed, "commit its last batch");
    }

    static void awaitClose() throws Exception {
        await(closed, "shut down");
    }

    private static void await(CountDownLatch latch, String what) throws Exception {
        if (!latch.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
            throw new TimeoutException("the topology did not " + what);
        }
    }

    @Override
    public void open(Map<String, Object> settings, TopologyContext context) {
        run = Run.current();
        task = context.getThisTaskIndex();
    }

    @Override
    public void emitBatch(long batch, TridentCollector out) {
        if (batch < FIRST_BATCH || batch > lastBatch()) {
            return;
        }
        run.start();
        int part = (int) (batch - FIRST_BATCH) * run.job.workers() + task;
        if (run.job.tuned()) {
            out.emit(new Values(task));
        } else if (part < run.job.parts().size()) {
            emitPart(part, out);
        }
    }

    private void emitPart(int part, TridentCollector out) {
        if (run.job.workload() == Workload.WINDOW) {
            long[] events = run.job.events().get(part);
            for (int at = 0; at < events.length; at += 3) {
                out.emit(new Values(events[at], events[at + 1], events[at + 2]));
            }
        } else {
            run.job.text(part).lines().forEach(line -> out.emit(new Values(line)));
        }
    }

    private int lastBatch() {
        return FIRST_BATCH + (run.job.tuned() ? 0 : (run.job.parts().size() - 1) / run.job.workers());
    }

    @Override
    public void ack(long batch) {
        if (batch == lastBatch() && task == 0) {
            run.end();
            committed.countDown();
        }
    }

    @Override
    public void close() {
        closed.countDown();
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
        return null;
    }

    @Override
    public Fields getOutputFields() {
        return fields;
    }
}
