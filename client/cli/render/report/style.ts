export const STYLE: string = `
:root { color-scheme: light; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { font: 14px/1.4 system-ui, sans-serif; color: #1c2330; max-width: 1280px; margin: 2rem auto; padding: 0 1.5rem }
h1 { font-size: 1.5rem; margin: 0 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem; break-after: avoid }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.5rem }
dt, small, footer, .quiet { color: #586174 }
dd { margin: 0; overflow-wrap: anywhere }
small { display: block; font-size: .88em; font-weight: 400; overflow-wrap: anywhere }
td small { min-width: 11em }
footer { margin-top: 2rem; font-size: .88em }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3rem .9rem .3rem 0; border-bottom: 1px solid #dde1e8 }
td { overflow-wrap: break-word; max-width: 26em }
thead th { border-bottom: 2px solid #1c2330; white-space: nowrap }
tr { break-inside: avoid }
time { white-space: nowrap }
.term { display: inline-block; width: max-content; max-width: 22em; overflow-wrap: anywhere }
.good { color: #146c36 } .bad { color: #b3261e; font-weight: 600 } .doubt { color: #8a5a00; font-weight: 600 }
.verdict { font-size: 1.15rem; font-weight: 600; padding: .7rem 1rem; border-left: 5px solid; background: #f4f6f9 }

.timeline { table-layout: fixed; font-size: .92em }
.timeline td, .timeline th { padding: 2px .6rem 2px 0; border-bottom-color: #eef0f4; vertical-align: middle; overflow-wrap: anywhere }
.timeline thead th { position: sticky; top: 0; z-index: 1; background: #fff; vertical-align: bottom; border-bottom-color: #1c2330 }
.timeline thead th:nth-child(1) { width: 23% } .timeline thead th:nth-child(2) { width: 7.5em }
.timeline tbody th { padding-top: .7rem; border-bottom-color: #9aa3b2; break-after: avoid }
.timeline .lane { position: relative; padding: 0; background: var(--folds) }
.lane i { position: absolute; top: calc(50% - 6px); height: 12px; min-width: 1px }
.lane b { position: absolute; top: calc(50% - 5px); width: 10px; height: 10px; margin-left: -5px; rotate: 45deg }
.lane span { position: absolute; bottom: 0; padding: 0 4px; border-left: 1px solid; font-weight: 400; font-size: .88em; line-height: 1.25 }
.lane span.last { right: 0; border-left: 0; border-right: 1px solid; text-align: right }
.legend span { white-space: nowrap; margin-right: 1.1rem; display: inline-block }
.legend i, .legend b { display: inline-block; width: 18px; height: 11px; margin-right: .35rem }
.legend b { width: 9px; height: 9px; rotate: 45deg }
.check { background: #b9c0cc } .traffic { background: #56b4e9 } .evict { background: #0b5fa5 }
.hook { background: #cc79a7 } .reboot { background: #e69f00 } .restore { background: #009e73 }
.wait { background: repeating-linear-gradient(135deg, #7b8597 0 2px, #fff 2px 5px) }
.work { background: #586174 } .order { background: #1c2330 } .fold { background: #efeadb }

@page { size: landscape; margin: 12mm; @bottom-right { content: counter(page) " of " counter(pages); font: 8pt sans-serif } }
@media print { body { font-size: 8.5pt; margin: 0; padding: 0; max-width: none } .timeline thead th { position: static } .timeline thead .lane { position: relative } }
`;
