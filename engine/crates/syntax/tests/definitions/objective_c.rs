use super::assert_defines;

#[test]
fn a_header() {
    let text = "#import <UIKit/UIKit.h>
NS_ASSUME_NONNULL_BEGIN
@class Tray;
@protocol Feeding;
typedef NS_OPTIONS(NSUInteger, Sides) {
  SidesFront = 1 << 0,
  SidesBack API_AVAILABLE(ios(13)),
} NS_SWIFT_NAME(Faces);
typedef void (^ _Nullable Done)(BOOL);
FOUNDATION_EXPORT NSString *const PrinterKey;
@interface Printer<T> : NSObject <Feeding, NSCopying>
@property (copy) NSDictionary<Key, id> *jobs, *URL API_AVAILABLE(ios(13));
@property void (^onJam)(int);
+ (instancetype)new NS_UNAVAILABLE;
- (void)printer:(id)p didFinishJob:(int)n with:(id)x;
@end
NS_ASSUME_NONNULL_END
";
    assert_defines(
        "a.h",
        text,
        "5-8 Type Sides, +SidesFront, +SidesBack, 9-9 Type Done, 11-16 Type Printer, +jobs, +URL, \
         +onJam, 14-14 Function Printer.new, 15-15 Function Printer.printer, +didFinishJob",
    );
    let enum_alone = "typedef NS_ENUM(int, Width) {\n  Narrow\n};\n";
    assert_defines("a.h", enum_alone, "1-3 Type Width, +Narrow");
}

#[test]
fn an_implementation_among_c_and_cpp() {
    let text = "static NSString *const kName = @\"a\";
@implementation Printer (Extras) {
  int _pages;
}
EXPORT_MODULE()
EXPORT_METHOD(print:(id)job) {
}
static int margin(int a) { return a - 1; }
IGNORE_WARNINGS
- (void)feed; {
  [self run:^{ }];
}
@end
";
    let expected = "1-1 Block kName, 2-13 Block Printer, 6-7 Function Printer.print, \
                    8-8 Function margin, 10-12 Function Printer.feed";
    assert_defines("a.m", text, expected);
    assert_defines(
        "a.mm",
        &format!("{text}namespace ink {{\nColor mix(Color a) {{ return [a mix]; }};\n}}\n"),
        &format!("{expected}, 14-16 Block ink, 15-15 Function ink.mix"),
    );
}

#[test]
fn matlab_is_guessed_at() {
    assert_defines("a.m", "% Plots.\nfunction draw(x)\n  plot(x);\nend\n", "2-4 Function draw");
}
