package bench;

import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs Flink in local mode, streaming, with no checkpoints. Each run has a cluster of its own. */
public final class Main {
    public static void main(String[] args) {
        Driver.serve(args, () -> Main::run);
    }

    private static void run(Run run) throws Exception {
        String loopback = InetAddress.getLoopbackAddress().getHostAddress();
        var settings = new Configuration()
                .set(RestOptions.BIND_ADDRESS, loopback)
                .set(JobManagerOptions.BIND_HOST, loopback)
                .set(TaskManagerOptions.BIND_HOST, loopback)
                .set(PipelineOptions.OBJECT_REUSE, run.job.tuned());
        var flink = StreamExecutionEnvironment.createLocalEnvironment(run.job.workers(), settings);
        Pipelines.of(flink, run.job).sinkTo(new LatestSums());
        flink.execute();
    }

    /** Keeps each key's last sum. */
    private static final class LatestSums implements Sink<Tuple2<String, Long>> {
        @Override
        public SinkWriter<Tuple2<String, Long>> createWriter(WriterInitContext context) {
            Map<String, Long> sums = new HashMap<>();
            return new SinkWriter<>() {
                @Override
                public void write(Tuple2<String, Long> sum, Context context) {
                    sums.put(sum.f0, sum.f1);
                }

                @Override
                public void flush(boolean endOfInput) {
                    Run.current().end();
                }

                @Override
                public void close() {
                    Run.current().answer.putAll(sums);
                }
            };
        }
    }
}
