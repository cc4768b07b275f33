import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexOptions;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.TopScoreDocCollector;
import org.apache.lucene.store.MMapDirectory;

/**
 * Lucene as a worker of the peer benchmark. It indexes FOLDER/units.tsv, and for each line of its input
 * times the queries of FOLDER/queries.txt.
 */
public class Lucene {
    /** Terms with a space after each. */
    static final class Terms extends TokenStream {
        private final CharTermAttribute term = addAttribute(CharTermAttribute.class);
        private final String text;
        private int start;

        Terms(String text, int start) {
            this.text = text;
            this.start = start;
        }

        @Override
        public boolean incrementToken() {
            int end = text.indexOf(' ', start);
            if (end < 0) return false;
            clearAttributes();
            term.append(text, start, end);
            start = end + 1;
            return true;
        }
    }

    /** One segment, which is what Lucene searches fastest. */
    static IndexSearcher build(Path folder) throws IOException {
        var type = new FieldType();
        type.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
        var directory = new MMapDirectory(folder.resolve("lucene"));
        var config = new IndexWriterConfig().setRAMBufferSizeMB(1500);
        try (var writer = new IndexWriter(directory, config);
                var lines = Files.newBufferedReader(folder.resolve("units.tsv"))) {
            for (String line; (line = lines.readLine()) != null; ) {
                var terms = new Terms(line, line.indexOf('\t') + 1);
                writer.addDocument(List.of(new Field("text", terms, type)));
            }
            writer.forceMerge(1);
        }
        var searcher = new IndexSearcher(DirectoryReader.open(directory));
        searcher.setQueryCache(null);
        return searcher;
    }

    static int search(IndexSearcher searcher, List<String[]> queries) throws IOException {
        int found = 0;
        for (var terms : queries) {
            var query = new BooleanQuery.Builder();
            for (var term : terms) {
                query.add(new TermQuery(new Term("text", term)), BooleanClause.Occur.SHOULD);
            }
            // It counts no hits beyond the ten, so that it can skip.
            var best = TopScoreDocCollector.create(10, 10);
            searcher.search(query.build(), best);
            found += best.topDocs().scoreDocs.length;
        }
        return found;
    }

    public static void main(String[] arguments) throws IOException {
        var folder = Path.of(arguments[0]);
        var searcher = build(folder);
        var lines = Files.readAllLines(folder.resolve("queries.txt"));
        var queries = lines.stream().map(line -> line.split(" ")).toList();
        // The compiler needs this many rounds to settle.
        for (int round = 0; round < 30; round++) search(searcher, queries);
        var requests = new BufferedReader(new InputStreamReader(System.in));
        while (requests.readLine() != null) {
            long started = System.nanoTime();
            int found = search(searcher, queries);
            double seconds = (System.nanoTime() - started) / 1e9;
            System.out.println("{\"seconds\": " + seconds + ", \"found\": " + found + "}");
        }
    }
}
